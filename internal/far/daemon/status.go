package daemon

import (
	"tethermux/internal/far/gitdir"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// status describes the workspace for the user's commands.
func (d *Daemon) status() wire.Status {
	open, quarantined := d.admitter.held()
	status := wire.Status{
		Name: d.name, Daemon: d.id, Started: d.started.Unix(),
		Attached: d.uplink.current() != nil, Quarantined: quarantined, Features: features, Closed: d.agents.closedPanes(),
		Last: d.journal.Last(), Purpose: d.lead.get().purpose, LeadFailed: d.leadFailed(),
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
	d.agents.prepare(p)
}
