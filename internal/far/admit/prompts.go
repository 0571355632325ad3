package admit

import (
	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Prompts is what the admitter needs to know of agents' prompts. It is never called under the admitter's lock.
type Prompts interface {
	// ShowsPermissionPrompt reports whether a key might now allow a tool's call in a pane.
	ShowsPermissionPrompt(relay.SurfaceID) bool
	// TypedBy names who is about to type into a pane, in case that answers a prompt.
	TypedBy(id relay.SurfaceID, caller string)
}

// checkPrompt applies answer_prompts, for which only the host has the facts. It records nothing.
func (a *Admitter) checkPrompt(from shimapi.Origin, req relay.Request) *relay.Error {
	if req.Method != relay.MethodSendText || from.User != nil || a.prompts == nil {
		return nil
	}
	return authz.CheckPrompt(a.Rules().Policy, authz.Call{Request: req, Caller: from.Caller, AtPrompt: a.prompts.ShowsPermissionPrompt(req.Surface)})
}

func (a *Admitter) noteTypist(from shimapi.Origin, req relay.Request) {
	switch {
	case req.Method != relay.MethodSendText || a.prompts == nil:
	case from.User != nil:
		a.prompts.TypedBy(req.Surface, wire.CallerUser)
	case from.Caller == relay.NoSurface:
		a.prompts.TypedBy(req.Surface, wire.CallerHost)
	default:
		a.prompts.TypedBy(req.Surface, from.Caller.String())
	}
}
