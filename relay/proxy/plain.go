package proxy

import (
	"fmt"
	"time"

	"tethermux/internal/shared/keys"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
)

// plainViewer shows one pane at a time on the proxy's terminal. The display's lock guards it.
type plainViewer struct {
	d *display
	// listing is set while the list of panes covers the proxy's terminal, and keysShown once its key has been told.
	listing, keysShown bool
}

// showNumber shows the pane that has this position in the list.
func (v *plainViewer) showNumber(position int) {
	d := v.d
	d.mu.Lock()
	defer d.mu.Unlock()
	if panes := d.panes.described(); position >= len(panes) {
		d.own.view.Alert()
	} else if d.liveLocked() {
		d.switchToLocked(panes[position])
	}
}

// wantPopupLocked has a popup shown once it starts, if it covers the pane in sight. Any other would take keys that were not meant for it.
func (v *plainViewer) wantPopupLocked(pane *pane) {
	d := v.d
	if d.viewer.Plain && d.own != nil && pane.Popup && pane.Beside == d.own.pane {
		pane.wanted = true
	}
}

// leavePopupLocked goes back from a popup that is closing to the pane that it covered.
func (v *plainViewer) leavePopupLocked(pane *pane) {
	d := v.d
	covered := d.panes[pane.Beside]
	if d.viewer.Plain && d.own != nil && pane.Popup && pane.ID == d.own.pane && covered != nil && d.liveLocked() {
		d.switchToLocked(covered)
	}
}

// list covers the proxy's terminal with the panes, until a key is pressed.
func (v *plainViewer) list() {
	v.d.mu.Lock()
	defer v.d.mu.Unlock()
	v.listLocked()
}

func (v *plainViewer) listLocked() {
	d := v.d
	if !d.liveLocked() {
		return
	}
	d.own.unwatch()
	v.listing = true
	lines := []string{fmt.Sprintf("%s: %s then a digit, n or p shows a pane, d detaches; any other key returns", d.name, keys.Name(d.prefix))}
	for i, pane := range d.panes.described() {
		mark := " "
		digit := " "
		if pane.ID == d.own.pane {
			mark = "*"
		} else if pane.alerted {
			mark = "!"
		}
		if i < 10 {
			digit = fmt.Sprint(i)
		}
		lines = append(lines, fmt.Sprintf("%s%s %-5s %-14s %-12s %s", digit, mark, pane.ID, activity(pane.Pane), pane.Command, (&viewer.Pane{Pane: pane.Pane}).Label()))
	}
	d.own.view.Banner(lines...)
}

func activity(p wire.Pane) string {
	idle := time.Since(time.Unix(max(p.Active, p.Started), 0))
	switch {
	case p.Dead:
		return fmt.Sprintf("exited %d", p.Status)
	case idle < 3*time.Second:
		return "active"
	}
	return "idle " + idle.Round(time.Second).String()
}
