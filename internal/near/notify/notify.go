// Package notify gets notifications to the user's terminal. tmux drops the ones that a pane
// prints, and passes wrapped ones only from a pane that is in view. So under tmux they are written
// to the terminals of its clients.
package notify

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"tethermux/internal/near/viewer"
	"tethermux/internal/near/viewer/tmux"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/syncutil"
)

const (
	// A kitty notification is three sequences, so a burst is about six notifications.
	relayBurst    = 18
	relayInterval = time.Second
	maxAlerts     = 32
	// spacing is the time between two alerts. Ghostty and herdr drop one that comes within a second of another.
	spacing = 1100 * time.Millisecond
	// maxTries is how often an alert is offered to a viewer that is showing another.
	maxTries = 8
	// timeout bounds a call to tmux and a write to a terminal.
	timeout    = 2 * time.Second
	retryDelay = 50 * time.Millisecond
)

// Options say how to reach the terminal.
type Options struct {
	// Clients lists the terminals of the tmux that shows the panes. It is nil if no tmux will.
	Clients func(context.Context) []tmux.Client
	// Viewer, if it is set, shows an alert in a multiplexer that has notifications of its own. With viewer.ErrBusy it is
	// asked again. After any other error the terminal gets the alert.
	Viewer func(context.Context, alert.Event) error
	// Pass writes to a terminal that shows a pane, and reports false if there is none.
	Pass func(sequence string) bool
	// Name returns what the proxy's own terminal calls itself.
	Name func() string
}

// Terminal is the user's terminal. Only Run, Show and OuterName wait.
type Terminal struct {
	options Options
	limit   *rate.Limiter
	relayed chan string
	alerts  chan alert.Event
}

// New returns a Terminal that shows nothing until Run.
func New(options Options) *Terminal {
	return &Terminal{
		options: options, limit: rate.NewLimiter(rate.Every(relayInterval), relayBurst),
		relayed: make(chan string, relayBurst), alerts: make(chan alert.Event, maxAlerts),
	}
}

// Alert shows an alert, unless too many wait.
func (t *Terminal) Alert(e alert.Event) { syncutil.TrySend(t.alerts, e) }

// Relay takes a program's own notification past tmux. It must have passed the filter.
func (t *Terminal) Relay(sequence string) {
	if t.options.Clients != nil && t.limit.Allow() {
		syncutil.TrySend(t.relayed, sequence)
	}
}

// Run shows notifications until ctx ends. Of the alerts that wait, prompts go first.
func (t *Terminal) Run(ctx context.Context) {
	var waiting []alert.Event
	var next time.Time
	for {
		var due <-chan time.Time
		if len(waiting) > 0 {
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return
		case e := <-t.alerts:
			waiting = slices.DeleteFunc(waiting, func(old alert.Event) bool { return old.Workspace == e.Workspace && old.Pane == e.Pane })
			waiting = append(waiting, e)
			slices.SortStableFunc(waiting, func(a, b alert.Event) int { return a.State.Rank() - b.State.Rank() })
			waiting = waiting[:min(len(waiting), maxAlerts)]
		case <-due:
			t.Show(ctx, waiting[0])
			waiting = waiting[1:]
			next = time.Now().Add(spacing)
		case batch := <-t.relayed:
			for len(t.relayed) > 0 {
				batch += <-t.relayed
			}
			for _, tty := range t.OuterTerminals(ctx) {
				WriteTo(tty, batch)
			}
		}
	}
}

// Show gives one alert now, and reports whether there was anywhere to show it.
func (t *Terminal) Show(ctx context.Context, e alert.Event) bool {
	for try := 0; t.options.Viewer != nil && try < maxTries; try++ {
		err := t.options.Viewer(ctx, e)
		if err == nil {
			return true
		}
		if !errors.Is(err, viewer.ErrBusy) || !syncutil.Sleep(ctx, spacing) {
			break
		}
	}
	// No terminal shows a pane for a moment while a private tmux starts.
	for start := time.Now(); ctx.Err() == nil && time.Since(start) < timeout; time.Sleep(retryDelay) {
		if shown := t.write(ctx, e); shown {
			return true
		}
	}
	return false
}

func (t *Terminal) write(ctx context.Context, e alert.Event) (shown bool) {
	own := t.options.Name()
	// In a tmux pane this is a bell, for which tmux marks the window.
	inPane := sequence(own, e)
	for _, client := range t.clients(ctx) {
		if client.Control {
			inPane = sequence("iTerm2", e)
			continue
		}
		inPane = bell
		err := write(client.TTY, sequence(cmp.Or(client.Name, own), e))
		shown = shown || err == nil
	}
	return shown || t.options.Pass(inPane)
}

// OuterTerminals returns the devices of the terminals outside tmux. One in control mode gets the panes' output as it is, and is left out.
func (t *Terminal) OuterTerminals(ctx context.Context) (ttys []string) {
	for _, client := range t.clients(ctx) {
		if !client.Control {
			ttys = append(ttys, client.TTY)
		}
	}
	return ttys
}

// WriteTo sends sequences to one of OuterTerminals.
func WriteTo(tty, sequences string) {
	_ = write(tty, sequences) // a client that has just left needs none
}

// OuterName returns the name of the terminal outside tmux, or "" if none is known.
func (t *Terminal) OuterName(ctx context.Context) string {
	if clients := t.clients(ctx); len(clients) > 0 {
		return clients[0].Name
	}
	return ""
}

func (t *Terminal) clients(ctx context.Context) []tmux.Client {
	if t.options.Clients == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return t.options.Clients(ctx)
}

func write(tty, text string) error {
	file, err := os.OpenFile(tty, os.O_WRONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_ = file.SetWriteDeadline(time.Now().Add(timeout)) // without deadlines, a full terminal fails the write at once
	_, err = file.WriteString(text)
	return err
}
