package proxy

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// maxUpdate is far above the largest update or status of a real workspace.
	maxUpdate = 2 << 20
	// takeoverDelay lets a workspace that is ending with its lead do so before another pane is painted.
	takeoverDelay = 50 * time.Millisecond
)

// pane is a surface that the ledger holds.
type pane struct {
	wire.Pane
	// described is set once the host has told of it, and due while it waits to be shown.
	described, due bool
	// rang is set if it has rung or failed since it was last on the proxy's terminal.
	rang  bool
	guest *place
}

// stage is what is on screen. The proxy's lock guards it, and is held in the methods of this file.
type stage struct {
	panes map[relay.SurfaceID]*pane
	views map[uint32]*place
	// stream is the last number given to a view or a question.
	stream uint32
	traits *screen.Traits
	// enclosed is set while a private multiplexer has the proxy's terminal; that happens once.
	enclosed, wasEnclosed bool
	// listing is set while the list of panes covers the proxy's terminal.
	listing bool
}

func newStage() stage {
	return stage{panes: map[relay.SurfaceID]*pane{}, views: map[uint32]*place{}, stream: wire.FirstView}
}

func (s *stage) nextStream() uint32 {
	s.stream++
	return s.stream
}

func (s *stage) pane(id relay.SurfaceID) *pane {
	if s.panes[id] == nil {
		s.panes[id] = &pane{Pane: wire.Pane{ID: id, Beside: relay.NoSurface}}
	}
	return s.panes[id]
}

// described returns the panes that can be shown, by id.
func (s *stage) described() []*pane {
	var panes []*pane
	for _, id := range slices.Sorted(maps.Keys(s.panes)) {
		if s.panes[id].described {
			panes = append(panes, s.panes[id])
		}
	}
	return panes
}

func (s *stage) firstLive() *pane {
	for _, pane := range s.described() {
		if !pane.Dead {
			return pane
		}
	}
	return nil
}

func (p *proxy) live() bool { return p.link != nil && p.link.caughtUp && p.end == nil }

func (p *proxy) permits(method relay.Method) bool {
	return !slices.Contains(p.Settings.Policy.DenyMethods, method)
}

// follow brings the screen in line with an outcome.
func (p *proxy) follow(e wire.Entry) {
	held := p.keeper.ledger.Holds(e.Surface)
	switch {
	case e.What == wire.Started && held:
		pane := p.pane(e.Surface)
		pane.due = true
		p.showIfDue(pane)
	case e.What == wire.Exited && held && exitStatus(e.Status) != 0:
		p.pane(e.Surface).rang = true
		p.driver.Alert(e.Surface, viewer.Failed)
	case e.What == wire.Closed, e.What == wire.Failed && !held:
		p.remove(e.Surface, exitStatus(e.Status))
	case e.Supersedes != 0:
		for id := range p.panes {
			if !p.keeper.ledger.Holds(id) {
				p.remove(id, 0)
			}
		}
	}
}

// update takes the host's description of panes and windows, as far as the ledger holds them.
func (p *proxy) update(u wire.Update) {
	holds := p.keeper.ledger.Holds
	u.Panes = slices.DeleteFunc(u.Panes, func(pane wire.Pane) bool { return !holds(pane.ID) })
	for _, described := range u.Panes {
		pane := p.pane(described.ID)
		pane.Pane, pane.described = clean(described), true
		p.entitle(pane)
	}
	u.Windows = u.Windows[:min(len(u.Windows), 2*p.keeper.ledger.Len())]
	for i := range u.Windows {
		u.Windows[i].Layout = viewer.Prune(u.Windows[i].Layout, holds)
	}
	if u.Focus != nil && (!holds(*u.Focus) || !p.permits(relay.MethodFocus)) {
		u.Focus = nil
	}
	p.driver.Update(u)
	for _, described := range u.Panes {
		p.showIfDue(p.panes[described.ID])
	}
}

// refresh takes the host's answer to a question about panes, without telling the viewer.
func (s *stage) refresh(fresh []wire.Pane) {
	for _, described := range fresh {
		if pane := s.panes[described.ID]; pane != nil {
			pane.Pane = clean(described)
		}
	}
}

// entitle names a pane through its bridge, if the viewer cannot. It needs the lock.
func (p *proxy) entitle(pane *pane) {
	if pane.guest != nil && p.driver.Untitled() {
		pane.guest.seat.Pass("\x1b]2;" + (&viewer.Pane{Pane: pane.Pane}).Label() + "\a")
	}
}

// clean keeps what `ls` and the list of panes show, as short lines of text.
func clean(p wire.Pane) wire.Pane {
	p.Title, p.Command = viewer.Text(p.Title), viewer.Text(p.Command)
	p.BorderStyle, p.ActiveBorderStyle, p.WindowStyle, p.Direction = "", "", "", ""
	return p
}

// catchUp opens the views of a new link, the lead's first.
func (p *proxy) catchUp(l *hostLink) {
	if l.caughtUp {
		return
	}
	l.caughtUp = true
	if p.Detach {
		p.finishLocked(ending{reason: "--detach", words: fmt.Sprintf("%[1]s is running; `tethermux attach %[1]s` shows it", p.Folder.Name)})
		return
	}
	if p.own != nil && p.views[p.own.stream] != p.own {
		p.fillOwn()
	}
	for _, pane := range p.described() {
		if pane.guest != nil {
			p.watch(pane.guest)
		}
		p.showIfDue(pane)
	}
	p.saveLocked(false)
	p.showWarnings()
}

// fillOwn shows the proxy's pane on its terminal or, if that has closed, the next live one.
func (p *proxy) fillOwn() {
	if p.enclosed || !p.live() {
		return
	}
	if p.panes[p.own.surface] != nil {
		p.watch(p.own)
	} else if next := p.firstLive(); next != nil {
		p.switchTo(next)
	}
}

// switchTo moves a pane to the proxy's terminal.
func (p *proxy) switchTo(pane *pane) {
	if guest := pane.guest; guest != nil {
		pane.guest = nil
		guest.dismiss(0)
	}
	p.own.surface, pane.rang = pane.ID, false
	p.driver.Lead(pane.ID)
	p.watch(p.own)
}

func (p *proxy) showIfDue(pane *pane) {
	if !pane.due || !pane.described || !p.live() || p.own == nil {
		return
	}
	pane.due = false
	switch {
	case p.panes[p.own.surface] == nil && !p.enclosed:
		p.takeOverSoon()
	case p.Viewer.Plain && pane.ID != p.own.surface:
		p.introducePlain()
	}
	p.show(pane)
}

// show has the viewer open a pane, unless it has one for it.
func (p *proxy) show(pane *pane) {
	command, err := p.keeper.ledger.Bridge(pane.ID)
	if err != nil {
		p.queueWarning(err.Error())
		return
	}
	p.driver.Show(pane.ID, command.Argv())
	if pane.ID != p.own.surface {
		p.enclose()
	}
}

// remove takes a pane that is no longer held off the screen.
func (p *proxy) remove(id relay.SurfaceID, status int) {
	pane := p.panes[id]
	delete(p.panes, id)
	if pane != nil && pane.guest != nil {
		pane.guest.dismiss(status)
	}
	p.driver.Remove(id)
	if p.own == nil {
		return
	}
	if id == p.own.surface {
		p.unwatch(p.own)
		p.takeOverSoon()
	}
	p.own.seat.Forget(id)
}

func (p *proxy) takeOverSoon() {
	time.AfterFunc(takeoverDelay, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.panes[p.own.surface] == nil {
			p.fillOwn()
		}
	})
}

func (p *proxy) bell(id relay.SurfaceID) {
	pane := p.panes[id]
	if pane == nil || p.own == nil {
		return
	}
	p.driver.Alert(id, viewer.Bell)
	if p.Viewer.Plain && id != p.own.surface {
		pane.rang = true
		p.own.seat.Alert()
	}
}

// copy puts text on the user's clipboard, if the policy allows that.
func (p *proxy) copy(text []byte) {
	if p.Settings.Policy.Clipboard != authz.ClipboardWrite || len(text) > wire.MaxClipboard || p.own == nil {
		return
	}
	if !p.driver.Clipboard(string(text)) {
		p.own.seat.Pass("\x1b]52;c;" + base64.StdEncoding.EncodeToString(text) + "\a")
	}
}

// status describes the workspace as the proxy knows it.
func (p *proxy) status() wire.Status {
	status := wire.Status{Name: p.Folder.Name, Daemon: p.keeper.daemon, Attached: p.link != nil, Quarantined: p.keeper.quarantine()}
	for _, pane := range p.described() {
		status.Panes = append(status.Panes, pane.Pane)
	}
	return status
}
