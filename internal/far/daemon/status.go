package daemon

import "tethermux/internal/shared/wire"

// status describes the workspace for `tethermux ls`.
func (d *Daemon) status() wire.Status {
	open, quarantined := d.admitter.held()
	status := wire.Status{
		Name: d.name, Daemon: d.id, Started: d.started.Unix(),
		Attached: d.uplink.current() != nil, Quarantined: quarantined,
	}
	for _, id := range open {
		p, ok := d.tmux.Describe(id)
		t := d.panes.Get(id)
		if !ok || t == nil {
			continue
		}
		t.Describe(&p)
		p.Command, _ = t.Foreground()
		clipLabels(&p)
		status.Panes = append(status.Panes, p)
	}
	return status
}
