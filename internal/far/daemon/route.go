package daemon

import (
	"os"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/procinfo"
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

// Allows implements shimapi.Host.
func (d *Daemon) Allows(from shimapi.Origin, id relay.SurfaceID, params relay.Params) bool {
	return d.admitter.allows(d.Policy(), from, id, params)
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

// onRoute carries out a run of `tmux` that names another server, or none.
func (d *Daemon) onRoute(c client, f wire.Frame) {
	route, err := wire.Parse[wire.Route](f)
	if err != nil {
		return
	}
	f, err = wire.ReadFrame(c.frames, nil)
	if err == nil {
		d.invoke(c, f, &route)
	}
}

// refuseSibling returns a denial, which is on record, if a process in none of our panes is under another workspace's daemon.
func (d *Daemon) refuseSibling(from shimapi.Origin, pid int) *relay.Error {
	if from.Caller != relay.NoSurface {
		return nil
	}
	for ancestor := range procinfo.Ancestors(pid) {
		if ancestor == os.Getpid() {
			break
		}
		if socket := procinfo.Getenv(ancestor, wire.DaemonVariable); socket != "" && socket != d.socket {
			denial := &relay.Error{Code: relay.CodeWorkspaceDenied, Message: "denied: the caller is in the workspace at " + socket + ", and a pane reaches only its own"}
			d.Record(from, wire.Entry{What: wire.Decided, Denial: denial})
			return denial
		}
	}
	return nil
}
