package proxy

import "tethermux/internal/near/state"

// applyRoute acts on what the dial of a new link has learned.
func (p *Proxy) applyRoute(first bool) {
	route := p.route()
	if first && route.Warning != nil {
		p.notifier.warnError(route.Warning)
	}
	p.workers.Go(func() {
		if stored, _ := p.Folder.Load(); stored.Target.Attended != route.Attended {
			p.store.update(func(w *state.Workspace) { w.Target.Attended = route.Attended })
		}
		if first && !p.Detach {
			p.startForwards(route.Forwards)
		}
	})
}
