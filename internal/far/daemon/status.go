package daemon

import (
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/gitdir"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// status describes the workspace for the user's commands.
func (d *Daemon) status() wire.Status {
	open, quarantined := d.admitter.Held()
	status := wire.Status{
		Name: d.name, Daemon: d.id, Started: d.started.Unix(),
		Attached: d.uplink.current() != nil, Quarantined: quarantined, Closed: d.closed.list(), Now: time.Now().Unix(),
		Last: d.admitter.Last(), Purpose: d.lead.get().purpose, LeadFailed: d.leadFailed(), Program: hostProgram(),
	}
	for _, id := range open {
		p, ok := d.tmux.Describe(id)
		t := d.panes.Get(id)
		if !ok || t == nil {
			continue
		}
		t.Describe(&p)
		p.Command, p.Dir = t.Foreground()
		p.Branch = gitdir.Branch(p.Dir)
		p.Shown = status.Attached && t.Viewed()
		d.prepare(&p)
		status.Panes = append(status.Panes, p)
	}
	for i := range status.Closed {
		d.prepare(&status.Closed[i])
	}
	return status
}

// prepare completes a pane's description before it leaves the daemon.
func (d *Daemon) prepare(p *wire.Pane) {
	p.Lead = p.ID != relay.Lead && p.ID == d.lead.get().pane
	p.Agent = p.Agent.Redacted(d.redactor.Load().Text)
	clip(&p.Title, &p.Name, &p.Command, &p.BorderStyle, &p.ActiveBorderStyle, &p.WindowStyle)
}

// find returns the pane that the user means by a word. It asks nothing of the kernel, as status does.
func (d *Daemon) find(word string) (wire.Pane, error) {
	open, _ := d.admitter.Held()
	known := wire.Status{Name: d.name, Closed: d.closed.list()}
	for _, id := range open {
		if t := d.panes.Get(id); t != nil {
			p := wire.Pane{ID: id}
			t.Describe(&p)
			known.Panes = append(known.Panes, p)
		}
	}
	lead := d.lead.get().pane
	for _, panes := range [][]wire.Pane{known.Panes, known.Closed} {
		for i := range panes {
			panes[i].Lead = panes[i].ID == lead
		}
	}
	return known.Find(word)
}

// maxClosed is how many closed panes a status lists.
const maxClosed = 64

// closedPanes keeps the last description of the panes that closed last.
type closedPanes struct {
	mu    sync.Mutex
	panes []wire.Pane
}

func (c *closedPanes) add(p wire.Pane) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.panes = append(slices.Delete(c.panes, 0, max(len(c.panes)+1-maxClosed, 0)), p)
}

// list returns them with the oldest first.
func (c *closedPanes) list() []wire.Pane {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.panes)
}
