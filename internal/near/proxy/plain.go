package proxy

import (
	"fmt"
	"time"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
)

// This file is the plain viewer, which shows one pane at a time on the proxy's terminal.

// showNumber shows the pane that has this position in the list.
func (d *display) showNumber(position int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if panes := d.describedLocked(); position >= len(panes) {
		d.own.view.Alert()
	} else if d.liveLocked() {
		d.switchToLocked(panes[position])
	}
}

// wantPopupLocked has a popup shown once it starts, if it covers the pane in sight. Any other would take keys that were not meant for it.
func (d *display) wantPopupLocked(pane *pane) {
	if d.viewer.Plain && d.own != nil && pane.Popup && pane.Beside == d.own.pane {
		pane.wanted = true
	}
}

// leavePopupLocked goes back from a popup that is closing to the pane that it covered.
func (d *display) leavePopupLocked(pane *pane) {
	covered := d.panes[pane.Beside]
	if d.viewer.Plain && d.own != nil && pane.Popup && pane.ID == d.own.pane && covered != nil && d.liveLocked() {
		d.switchToLocked(covered)
	}
}

// list covers the proxy's terminal with the panes, until a key is pressed.
func (d *display) list() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listLocked()
}

func (d *display) listLocked() {
	if !d.liveLocked() {
		return
	}
	d.own.unwatch()
	d.listing = true
	lines := []string{fmt.Sprintf("%s: %s then a digit, n or p shows a pane, d detaches; any other key returns", d.name, prefixName(d.prefix))}
	for i, pane := range d.describedLocked() {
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
