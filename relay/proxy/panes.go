package proxy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"tethermux/internal/shared/keys"

	"tethermux/internal/near/gate"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// takeoverDelay lets a workspace that is ending with its lead do so before another pane is painted.
	takeoverDelay = 50 * time.Millisecond
)

// pane is what the display knows of a pane that the gate has granted.
type pane struct {
	wire.Pane
	// bridge is the command that shows it, and bridged the local pane that runs that, if any.
	bridge  []string
	bridged *localPane
	// described is set once the host has told of it, and due while it waits to be shown.
	described, due bool
	// wanted is set if the user goes to it as soon as it is shown.
	wanted bool
	// alerted is set if it has rung or failed since it was last on the proxy's terminal.
	alerted bool
}

func (p *pane) dismissBridge(status int) {
	if p.bridged != nil {
		p.bridged.dismiss(status)
		p.bridged = nil
	}
}

// paneSet has the panes that the gate has granted.
type paneSet map[relay.SurfaceID]*pane

func (ps paneSet) sorted() []*pane {
	return slices.SortedFunc(maps.Values(ps), func(a, b *pane) int { return cmp.Compare(a.ID, b.ID) })
}

// described returns the panes that can be shown, by id.
func (ps paneSet) described() []*pane {
	return slices.DeleteFunc(ps.sorted(), func(p *pane) bool { return !p.described })
}

// firstRunning returns the pane that has taken the lead's place, or else the first that runs.
func (ps paneSet) firstRunning() *pane {
	var first *pane
	for _, pane := range ps.described() {
		if pane.Lead || first == nil && !pane.Dead {
			first = pane
		}
	}
	return first
}

func (d *display) findLocked(id relay.SurfaceID) (*pane, error) {
	if d.panes[id] == nil {
		return nil, fault.New("`tethermux ls` lists its panes", "%s has no pane %s", d.name, id)
	}
	return d.panes[id], nil
}

func (d *display) describe() (panes []wire.Pane) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, pane := range d.panes.described() {
		described := pane.Pane
		described.Shown = pane.bridged != nil || d.own != nil && !d.enclosed && d.own.pane == pane.ID
		panes = append(panes, described)
	}
	return panes
}

// Granted implements gate.Observer.
func (d *display) Granted(id relay.SurfaceID, bridge []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.panes[id] == nil {
		d.panes[id] = &pane{Pane: wire.Pane{ID: id, Beside: relay.NoSurface}}
	}
	d.panes[id].bridge = bridge
}

// Released implements gate.Observer.
func (d *display) Released(id relay.SurfaceID, status *int) {
	defer d.changed.Notify()
	d.mu.Lock()
	defer d.mu.Unlock()
	if pane := d.panes[id]; pane != nil {
		pane.dismissBridge(*cmp.Or(status, new(0)))
		d.plain.leavePopupLocked(pane)
	}
	delete(d.panes, id)
	d.duplicates.forget(id)
	d.driver.Remove(id)
	if d.own == nil {
		return
	}
	if id != d.own.pane {
		d.own.view.Forget(id)
		return
	}
	if status == nil {
		d.own.unwatch()
	}
	d.own.view.AfterEnd(func() { d.leaveClosed(id) }) // The last output of a pane that has closed may still be on its way.
}

// leaveClosed frees the proxy's terminal of a pane that is gone.
func (d *display) leaveClosed(id relay.SurfaceID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.own.view.Forget(id)
	if d.own.pane == id && d.panes[id] == nil {
		d.own.unwatch()
		d.takeOverSoon()
	}
}

// Applied implements gate.Observer.
func (d *display) Applied(e wire.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch pane := d.panes[e.Surface]; {
	case pane == nil:
	case e.What == wire.Started:
		pane.due = true
		d.showIfDueLocked(pane)
	case e.What == wire.Exited && gate.ExitStatus(e.Status) != 0:
		pane.alerted = true
	}
}

// update takes the host's description of panes and windows, as far as they were granted.
func (d *display) update(u wire.Update) {
	defer d.changed.Notify()
	d.mu.Lock()
	defer d.mu.Unlock()
	granted := func(id relay.SurfaceID) bool { return d.panes[id] != nil }
	u.Panes = slices.DeleteFunc(u.Panes, func(pane wire.Pane) bool { return !granted(pane.ID) })
	for _, described := range u.Panes {
		pane := d.panes[described.ID]
		described.Dir, described.Branch = pane.Dir, pane.Branch // An update lacks these, which come only with a status.
		pane.Pane = clean(described)
		d.duplicates.described(described)
		pane.described = true
		d.sendTitleLocked(pane)
	}
	u.Windows = u.Windows[:min(len(u.Windows), 2*len(d.panes))]
	for i := range u.Windows {
		u.Windows[i].Layout = viewer.Prune(u.Windows[i].Layout, granted)
	}
	if u.Focus != nil && !granted(*u.Focus) {
		u.Focus = nil
	}
	if u.Focus != nil {
		d.plain.wantPopupLocked(d.panes[*u.Focus])
	}
	d.driver.Update(u)
	for _, described := range u.Panes {
		d.showIfDueLocked(d.panes[described.ID])
	}
}

// refresh takes the host's answer to a question about panes, without telling the viewer.
func (d *display) refresh(fresh []wire.Pane) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, described := range fresh {
		if pane := d.panes[described.ID]; pane != nil {
			pane.Pane = clean(described)
		}
	}
	if d.plain.listing {
		d.plain.listLocked()
	}
}

// sendTitleLocked names a pane through its bridge, if the viewer cannot.
func (d *display) sendTitleLocked(pane *pane) {
	if pane.bridged != nil && d.driver.Untitled() {
		pane.bridged.view.Pass("\x1b]2;" + (&viewer.Pane{Pane: pane.Pane}).Label() + "\a")
	}
}

// clean keeps what `ls` and the list of panes show, as short lines of text.
func clean(p wire.Pane) wire.Pane {
	p.Title = fault.Short(p.Title)
	p.Command = fault.Short(p.Command)
	p.Name = fault.Short(p.Name)
	p.Dir = fault.Path(p.Dir)
	p.Branch = fault.Short(p.Branch)
	p.Agent = p.Agent.Clean()
	p.BorderStyle, p.ActiveBorderStyle, p.WindowStyle, p.Direction = "", "", "", ""
	return p
}

// fillOwnLocked shows the proxy's pane on its terminal or, if that has closed, the next one that runs.
func (d *display) fillOwnLocked() {
	if d.enclosed || !d.liveLocked() {
		return
	}
	if d.panes[d.own.pane] != nil {
		d.watchLocked(d.own)
	} else if next := d.panes.firstRunning(); next != nil {
		d.switchToLocked(next)
	}
}

func (d *display) takeOverSoon() {
	time.AfterFunc(takeoverDelay, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.panes[d.own.pane] == nil {
			d.fillOwnLocked()
		}
	})
}

// switchToLocked moves a pane to the proxy's terminal.
func (d *display) switchToLocked(pane *pane) {
	defer d.changed.Notify()
	pane.dismissBridge(0)
	pane.alerted = false
	d.own.pane = pane.ID
	d.driver.Lead(pane.ID)
	d.watchLocked(d.own)
}

func (d *display) showIfDueLocked(pane *pane) {
	if !pane.due || !pane.described || !d.liveLocked() || d.own == nil {
		return
	}
	pane.due = false
	switch {
	case d.panes[d.own.pane] == nil && !d.enclosed:
		d.takeOverSoon()
	case pane.Server != "" && !pane.wanted:
		return // A private server's pane is shown only when the user asks for it.
	case d.viewer.Plain && pane.ID != d.own.pane && !d.plain.keysShown && !pane.wanted:
		d.plain.keysShown = true
		d.banners.flashLocked(hintDuration, fmt.Sprintf("There is more than one pane: %[1]s n shows the next, %[1]s l lists them", keys.Name(d.prefix)))
	}
	d.showLocked(pane)
	if pane.wanted {
		pane.wanted = false
		d.focusLocked(pane)
	}
}

// showLocked has the viewer open a pane, unless it has one for it.
func (d *display) showLocked(pane *pane) {
	if len(pane.bridge) == 0 { // The gate has no command for the pane, and has warned of that.
		return
	}
	d.driver.Show(pane.ID, pane.bridge)
	if pane.ID != d.own.pane {
		d.encloseLocked()
	}
}

// goTo gives a pane the focus. It brings back its local pane if that was closed.
func (d *display) goTo(id relay.SurfaceID) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	pane, err := d.findLocked(id)
	switch {
	case err != nil:
		return err
	case d.own == nil:
		return fault.New("", "%s has no terminal to show it on", d.name)
	}
	pane.due = true
	pane.wanted = true
	d.showIfDueLocked(pane)
	return nil
}

// focusLocked switches to a pane where there are no local panes. It reports false if the viewer cannot move its focus.
func (d *display) focusLocked(pane *pane) bool {
	if d.driver == nil {
		d.switchToLocked(pane)
		return true
	}
	return d.driver.Focus(pane.ID)
}
