package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tethermux/internal/near/listing"
	"tethermux/internal/near/notify"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// This file brings the user to a pane that wants them: notifications, and the key that goes there.

func (d *display) newNotifications() *notify.Terminal {
	return notify.New(notify.Options{
		Clients: d.viewer.Clients,
		Viewer:  d.viewerNotifier(),
		Pass:    d.pass,
		Name: func() string {
			d.mu.Lock()
			defer d.mu.Unlock()
			return d.terminalName
		},
	})
}

// pass writes a sequence, if the filter allows it, to the first terminal that shows a pane.
// It reports false if there is none.
func (d *display) pass(sequence string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	locals := d.localPanesLocked()
	if len(locals) > 0 {
		locals[0].view.Pass(sequence)
	}
	return len(locals) > 0
}

// viewerNotifier returns what shows an alert in the viewer, or nil if that has no notifications. Its first failure is told.
func (d *display) viewerNotifier() func(context.Context, alert.Event) error {
	notifier, ok := d.viewer.Backend.(viewer.Notifier)
	if !ok {
		return nil
	}
	var once sync.Once
	return func(ctx context.Context, e alert.Event) error {
		err := notifier.Notify(ctx, e)
		if err != nil && !errors.Is(err, viewer.ErrBusy) && ctx.Err() == nil {
			once.Do(func() { d.warn(err) })
		}
		return err
	}
}

// notifyTerminal shows an alert in the viewer, if that has notifications, or else in the terminal. It does not wait.
func (d *display) notifyTerminal(e alert.Event) {
	if d.own != nil {
		d.notifications.Alert(e)
	}
}

// programCopied repeats a program's clipboard write through the viewer, since the user's own tmux
// ignores one from a pane unless set-clipboard is on.
func (d *display) programCopied(text []byte) {
	d.copied(text)
	if _, private := d.viewer.Backend.(viewer.Enclosure); !private {
		d.driver.Clipboard(string(text))
	}
}

// outerName returns the name of the terminal that gets the notifications of a terminal with this name.
func (d *display) outerName(name string) string {
	if strings.HasPrefix(name, "tmux") {
		name = d.notifications.OuterName(d.ctx)
	}
	return fault.Short(name)
}

// goToWanted goes to the pane in which an answer is wanted.
func (d *display) goToWanted(from *localPane) {
	panes := d.describe()
	d.mu.Lock()
	defer d.mu.Unlock()
	id := listing.Wanted(panes, from.pane)
	for _, local := range d.localPanesLocked() {
		if local.view.IsAsking() {
			id = local.pane
		}
	}
	switch pane := d.panes[id]; {
	case !d.liveLocked():
	case id == relay.NoSurface || pane == nil:
		d.flashOnLocked(from, hintDuration, "No pane is waiting for you")
	case id == from.pane && !d.listing:
		d.flashOnLocked(from, hintDuration, "No other pane is waiting for you")
	default:
		leadToLocked(d, from, pane)
	}
}

// showNext moves on by one pane, or back by one. A viewer with local panes leaves out those of private servers that it does not show.
func (d *display) showNext(from *localPane, step int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	panes := slices.DeleteFunc(d.describedLocked(), func(pane *pane) bool { return !d.viewer.Plain && pane.Server != "" && pane.bridged == nil })
	at := slices.IndexFunc(panes, func(pane *pane) bool { return pane.ID == from.pane })
	if step < 0 {
		at = max(at, 0) + len(panes)
	}
	if len(panes) > 0 && d.liveLocked() {
		leadToLocked(d, from, panes[(at+step)%len(panes)])
	}
}

// leadToLocked takes the user to a pane, or names it if the viewer cannot move its focus.
func leadToLocked(d *display, from *localPane, to *pane) {
	d.showLocked(to)
	focused := d.focusLocked(to)
	if !focused {
		d.flashOnLocked(from, warningDuration, fmt.Sprintf("Go to pane %s, %s", to.ID, (&viewer.Pane{Pane: to.Pane}).Label()))
	}
}

// look asks the viewer which panes the user can see.
func (d *display) look(ctx context.Context) (sight viewer.Sight[relay.SurfaceID]) {
	answer := make(chan viewer.Sight[relay.SurfaceID], 1)
	d.driver.Look(func(sight viewer.Sight[relay.SurfaceID]) { answer <- sight })
	select {
	case sight = <-answer:
	case <-ctx.Done():
	}
	return sight
}

// sight answers the daemon's question of which panes the user can see.
func (d *display) sight(ctx context.Context) (answer wire.Sight) {
	sight := d.look(ctx)
	for _, pane := range d.describe() {
		if sight.Hidden[pane.ID] {
			answer.Hidden = append(answer.Hidden, pane.ID)
		} else if sight.Focused[pane.ID] {
			answer.Focused = append(answer.Focused, pane.ID)
		}
	}
	return answer
}
