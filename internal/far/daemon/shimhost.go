package daemon

import (
	"bytes"
	"context"

	"tethermux/authz"
	"tethermux/internal/far/admit"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// shimHost is what the daemon does for the tmux interpreter.
type shimHost struct{ daemon *Daemon }

// Admit implements shimapi.Host.
func (h shimHost) Admit(from shimapi.Origin, req relay.Request) (shimapi.Grant, error) {
	if ledger.Starts(req.Method) {
		go h.daemon.panes.OpenAhead()
	}
	grant, err := h.daemon.admitter.Admit(h.daemon.hideTyped(from, req))
	h.daemon.log.debugf("%s from %s: allowed=%t", req.Method, from.Caller, err == nil)
	if err == nil {
		h.daemon.lead.noteHandOver(from, req.Method, grant.Surface)
	}
	return grant, err
}

// Unsupported implements shimapi.Host.
func (h shimHost) Unsupported(from shimapi.Origin, reason string) {
	h.daemon.admitter.Record(wire.Entry{What: wire.Unsupported, Caller: from.Caller, Surface: relay.NoSurface, Argv: from.Argv, Detail: reason})
}

// NewTerminal implements shimapi.Host.
func (h shimHost) NewTerminal(id relay.SurfaceID, cols, rows, historyLimit int) shimapi.Terminal {
	return keptTerminal{Terminal: h.daemon.panes.Open(id, cols, rows, historyLimit), id: id, daemon: h.daemon}
}

// KeptTerminal implements shimapi.Host.
func (h shimHost) KeptTerminal(id relay.SurfaceID) (shimapi.Terminal, relay.Run) {
	t := h.daemon.panes.Get(id)
	if t == nil {
		return nil, 0
	}
	return keptTerminal{Terminal: t, id: id, daemon: h.daemon}, h.daemon.panes.Run(id)
}

// AdoptJob implements shimapi.Host.
func (h shimHost) AdoptJob(job shimapi.Job) func(context.Context) (shimapi.Exit, error) {
	return h.daemon.spawner.AdoptJob(job)
}

// RunJob implements shimapi.Host.
func (h shimHost) RunJob(ctx context.Context, job shimapi.Job) (shimapi.Exit, error) {
	return h.daemon.spawner.RunJob(ctx, job)
}

// Changed implements shimapi.Host.
func (h shimHost) Changed() { h.daemon.updates.paneChanged(relay.NoSurface) }

// Clipboard implements shimapi.Host. The proxy applies the policy.
func (h shimHost) Clipboard(from shimapi.Origin, text []byte) {
	if len(text) <= wire.MaxClipboard {
		h.daemon.uplink.copy(wire.Clipboard{From: from.Caller, Text: bytes.Clone(text)})
	}
}

// DetachViewer implements shimapi.Host.
func (h shimHost) DetachViewer() { h.daemon.updates.detach() }

// Panicked implements shimapi.Host.
func (h shimHost) Panicked(what string, value any) { h.daemon.log.panicked(what, value) }

// Record implements shimapi.Host.
func (h shimHost) Record(from shimapi.Origin, e wire.Entry) {
	e.Caller = from.Caller
	e.Surface = relay.NoSurface
	e.Argv = from.Argv
	h.daemon.admitter.Record(e)
}

// Policy implements shimapi.Host.
func (h shimHost) Policy() authz.Policy { return h.daemon.admitter.Rules().Policy }

// InScope implements shimapi.Host.
func (h shimHost) InScope(from shimapi.Origin, id relay.SurfaceID) bool {
	return h.daemon.admitter.Allows(authz.Policy{PaneScope: h.Policy().PaneScope}, from, id, relay.Focus{})
}

// Allows implements shimapi.Host.
func (h shimHost) Allows(from shimapi.Origin, id relay.SurfaceID, params relay.Params) bool {
	return h.daemon.admitter.Allows(h.Policy(), from, id, params)
}

// hideTyped keeps text that is typed at a password prompt out of the request, and so off the link and every record.
func (d *Daemon) hideTyped(from shimapi.Origin, req relay.Request) (shimapi.Origin, relay.Request) {
	if req.Method != relay.MethodSendText {
		return from, req
	}
	if t := d.panes.Get(req.Surface); t == nil || !t.HidesTyping() {
		return from, req
	}
	return admit.TypedByLength(from, req)
}
