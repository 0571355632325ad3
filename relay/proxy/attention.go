package proxy

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"tethermux/internal/near/listing"
	"tethermux/internal/near/notify"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// attention knows which panes the user sees and uses, and brings them to one that wants them.
type attention struct {
	d *display
	// lastUse maps a pane's id to the time of the user's last key or click in it.
	lastUse sync.Map
}

func (a *attention) newNotifications() *notify.Terminal {
	d := a.d
	return notify.New(notify.Options{
		Clients: d.viewer.Clients,
		Viewer:  d.viewerNotifier(),
		Pass:    a.pass,
		Name: func() string {
			d.mu.Lock()
			defer d.mu.Unlock()
			return d.terminalName
		},
	})
}

// pass writes a sequence, if the filter allows it, to the first terminal that shows a pane.
// It reports false if there is none.
func (a *attention) pass(sequence string) bool {
	d := a.d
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
func (a *attention) notifyTerminal(e alert.Event) {
	if a.d.own != nil && a.d.duplicates.mayAlert(e) {
		a.d.notifications.Alert(e)
	}
}

// programCopied repeats a program's clipboard write through the viewer, since the user's own tmux
// ignores one from a pane unless set-clipboard is on.
func (a *attention) programCopied(text []byte) {
	d := a.d
	d.copied(text)
	if _, private := d.viewer.Backend.(viewer.Enclosure); !private {
		d.driver.Clipboard(string(text))
	}
}

// outerName returns the name of the terminal that gets the notifications of a terminal with this name.
func (a *attention) outerName(name string) string {
	if strings.HasPrefix(name, "tmux") {
		name = a.d.notifications.OuterName(a.d.ctx)
	}
	return fault.Short(name)
}

// goToWanted goes to the pane in which an answer is wanted.
func (a *attention) goToWanted(from *localPane) {
	d := a.d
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
		d.banners.flashOnLocked(from, hintDuration, "No pane is waiting for you")
	case id == from.pane && !d.plain.listing:
		d.banners.flashOnLocked(from, hintDuration, "No other pane is waiting for you")
	default:
		leadToLocked(d, from, pane)
	}
}

// showNext moves on by one pane, or back by one. A viewer with local panes leaves out those of private servers that it does not show.
func (a *attention) showNext(from *localPane, step int) {
	d := a.d
	d.mu.Lock()
	defer d.mu.Unlock()
	panes := slices.DeleteFunc(d.panes.described(), func(pane *pane) bool { return !d.viewer.Plain && pane.Server != "" && pane.bridged == nil })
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
		d.banners.flashOnLocked(from, warningDuration, fmt.Sprintf("Go to pane %s, %s", to.ID, (&viewer.Pane{Pane: to.Pane}).Label()))
	}
}

// look asks the viewer which panes the user can see.
func (a *attention) look(ctx context.Context) (visibility viewer.Visibility[relay.SurfaceID]) {
	answer := make(chan viewer.Visibility[relay.SurfaceID], 1)
	a.d.driver.Look(func(visibility viewer.Visibility[relay.SurfaceID]) { answer <- visibility })
	select {
	case visibility = <-answer:
	case <-ctx.Done():
	}
	return visibility
}

// visibility answers the daemon's question of which panes the user can see.
func (a *attention) visibility(ctx context.Context) (answer wire.Visibility) {
	visibility := a.look(ctx)
	for _, pane := range a.d.describe() {
		if visibility.Hidden[pane.ID] {
			answer.Hidden = append(answer.Hidden, pane.ID)
		} else if visibility.Focused[pane.ID] {
			answer.Focused = append(answer.Focused, pane.ID)
		}
	}
	return answer
}

func (a *attention) bell(id relay.SurfaceID) {
	d := a.d
	d.mu.Lock()
	defer d.mu.Unlock()
	pane := d.panes[id]
	if pane == nil || d.own == nil {
		return
	}
	if d.viewer.Plain && id != d.own.pane {
		pane.alerted = true
		d.own.view.Alert()
	}
}

// copy puts text on the user's clipboard, if the policy allows that.
func (a *attention) copy(from relay.SurfaceID, text []byte) {
	d := a.d
	if len(text) > wire.MaxClipboard || d.own == nil || !d.mayCopy(from, text) {
		return
	}
	d.copied(text)
	copied := d.driver.Clipboard(string(text))
	if !copied {
		a.pass("\x1b]52;c;" + base64.StdEncoding.EncodeToString(text) + "\a")
	}
}

func (a *attention) noteUse(id relay.SurfaceID) {
	a.lastUse.Store(id, time.Now())
	a.d.duplicates.typed(id)
}

// justUsed reports whether the user has typed or clicked in a pane within copyPeriod. It takes no lock.
func (a *attention) justUsed(id relay.SurfaceID) bool {
	stored, _ := a.lastUse.Load(id)
	at, found := stored.(time.Time)
	return found && time.Since(at) < copyPeriod
}
