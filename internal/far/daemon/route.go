package daemon

import (
	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Record implements shimapi.Host.
func (d *Daemon) Record(from shimapi.Origin, e wire.Entry) {
	e.Caller = from.Caller
	e.Surface = relay.NoSurface
	e.Argv = from.Argv
	d.admitter.record(e)
}

// Policy implements shimapi.Host.
func (d *Daemon) Policy() authz.Policy { return d.admitter.policy() }

// InScope implements shimapi.Host.
func (d *Daemon) InScope(from shimapi.Origin, id relay.SurfaceID) bool {
	return d.admitter.allows(authz.Policy{PaneScope: d.Policy().PaneScope}, from, id, relay.Focus{})
}

func (a *admitter) policy() authz.Policy {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.rules.Policy
}

// allows reports whether a policy would allow a request now. It records nothing.
func (a *admitter) allows(policy authz.Policy, from shimapi.Origin, id relay.SurfaceID, params relay.Params) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	call := authz.Call{Request: relay.NewRequest("", a.greeting.Workspace, id, params), Caller: from.Caller, Detached: a.uplink.current() == nil}
	_, denial := a.ledger.Decide(policy, call, 0)
	return denial == nil
}
