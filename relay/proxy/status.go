package proxy

import (
	"cmp"
	"context"
	"slices"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// status describes the workspace as the proxy knows it.
func (p *Proxy) status() wire.Status {
	var release wire.Release
	s := p.connector.session.Load()
	if s != nil {
		release = *cmp.Or(s.release.Load(), &release)
	}
	return wire.Status{
		Name: p.Folder.Name, Daemon: p.daemon, Attached: s != nil, Release: release,
		Panes: p.display.describe(), Quarantined: p.gate.Quarantined(), Forwards: p.forwards.List(),
	}
}

// refreshPanes asks the host what it does not tell unasked, such as when each pane last wrote. It waits little longer than a round trip.
func (p *Proxy) refreshPanes(ctx context.Context) error {
	s := p.connector.session.Load()
	if s == nil {
		return wire.NoLink
	}
	ctx, cancel := context.WithTimeout(ctx, wire.Heartbeat/2+2*s.conn.Load().RecentRTT)
	defer cancel()
	status, err := s.describe(ctx)
	if err == nil {
		p.display.refresh(status.Panes)
	}
	return err
}

// goTo shows a pane and gives it the focus.
func (p *Proxy) goTo(id relay.SurfaceID) error { return p.explainMissing(id, p.display.goTo(id)) }

// explainMissing replaces the display's error if its cause is a quarantine.
func (p *Proxy) explainMissing(id relay.SurfaceID, err error) error {
	if name := p.Folder.Name; err != nil && slices.Contains(p.gate.Quarantined(), id) {
		return fault.New("`tethermux audit "+name+" --denied` says why, and `tethermux kill "+name+" "+id.String()+"` ends it", "pane %s is quarantined", id)
	}
	return err
}
