package proxy

import (
	"tethermux/internal/near/gate"
	"tethermux/internal/shared/wire"
)

// findLostPanes asks the host for its panes, after the gate has missed entries that may have opened or closed some.
func (p *Proxy) findLostPanes(feed *gate.Feed) {
	go func() {
		answer, err := p.connector.link.Load().ask(p.ctx, wire.Frame{Kind: wire.KindStatus}, rulesTimeout)
		if err != nil {
			return
		}
		status, err := wire.ParseFar[wire.Status](answer, maxUpdate)
		if err != nil {
			return
		}
		feed.Reconcile(status, func() {
			p.display.update(wire.Update{Panes: status.Panes})
			p.store.savePanesSoon(p.status)
		})
	}()
}

// noteVanished records the end of the daemon that had the name here, unless it is the one that runs.
func (p *Proxy) noteVanished(running, why string) {
	if p.daemon != "" {
		p.gate.Vanished(p.daemon, p.workspace, why)
	} else if stored, err := p.Folder.Load(); err == nil && stored.Daemon != "" && stored.Daemon != running {
		p.gate.Vanished(stored.Daemon, stored.ID, why)
	}
}
