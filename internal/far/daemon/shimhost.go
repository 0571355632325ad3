package daemon

import (
	"context"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Admit implements shimapi.Host.
func (d *Daemon) Admit(from shimapi.Origin, req relay.Request) (shimapi.Grant, error) {
	grant, err := d.admitter.admit(d.hideTyped(from, req))
	d.log.debugf("%s from %s: allowed=%t", req.Method, from.Caller, err == nil)
	if err == nil {
		d.lead.noteHandOver(from, req.Method, grant.Surface)
	}
	return grant, err
}

// Unsupported implements shimapi.Host.
func (d *Daemon) Unsupported(from shimapi.Origin, reason string) {
	d.admitter.record(wire.Entry{What: wire.Unsupported, Caller: from.Caller, Surface: relay.NoSurface, Argv: from.Argv, Detail: reason})
}

// NewTerminal implements shimapi.Host.
func (d *Daemon) NewTerminal(id relay.SurfaceID, cols, rows, historyLimit int) shimapi.Terminal {
	return keptTerminal{Terminal: d.panes.Open(id, cols, rows, historyLimit), id: id, daemon: d}
}

// RunJob implements shimapi.Host.
func (d *Daemon) RunJob(ctx context.Context, job shimapi.Job) (shimapi.Exit, error) {
	return d.spawner.RunJob(ctx, job)
}

// Changed implements shimapi.Host.
func (d *Daemon) Changed() { d.updates.paneChanged(relay.NoSurface) }

// Clipboard implements shimapi.Host. The proxy applies the policy.
func (d *Daemon) Clipboard(from shimapi.Origin, text []byte) {
	if len(text) <= wire.MaxClipboard {
		d.uplink.send(wire.Frame{Kind: wire.KindClipboard, Stream: uint32(from.Caller + 1), Payload: text})
	}
}

// DetachViewer implements shimapi.Host.
func (d *Daemon) DetachViewer() { d.uplink.send(wire.Frame{Kind: wire.KindDetach}) }

// Panicked implements shimapi.Host.
func (d *Daemon) Panicked(what string, value any) { d.log.panicked(what, value) }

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
