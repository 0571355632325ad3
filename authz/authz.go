// Package authz decides whether a workspace may make a request. It does no I/O,
// so the proxy and the daemon reach the same verdict from the same facts.
package authz

import (
	"fmt"
	"slices"

	"tethermux/relay"
)

// Owner is the workspace whose link a request came in on, never what the request says.
type Owner struct {
	Workspace relay.WorkspaceID
	// Surfaces maps each pane that is held now to the pane that made it, or to NoSurface.
	Surfaces map[relay.SurfaceID]relay.SurfaceID
}

// Release gives up a closed pane. The panes that it made pass to its own maker.
func (o Owner) Release(id relay.SurfaceID) {
	inheritedMaker, held := o.Surfaces[id]
	if !held {
		return
	}
	delete(o.Surfaces, id)
	for pane, maker := range o.Surfaces {
		if maker == id {
			o.Surfaces[pane] = inheritedMaker
		}
	}
}

func (o Owner) holds(id relay.SurfaceID) bool {
	_, held := o.Surfaces[id]
	return held && id >= 0
}

// descends reports whether id is ancestor or one of its descendants.
func (o Owner) descends(id, ancestor relay.SurfaceID) bool {
	for id > ancestor {
		maker, held := o.Surfaces[id]
		// Ids only rise, so a later maker is forged, and might close a loop.
		if !held || maker >= id {
			return false
		}
		id = maker
	}
	return id == ancestor
}

// Call is a request and the circumstances in which it came.
type Call struct {
	Request relay.Request
	// Caller is the pane that asked, or NoSurface.
	Caller relay.SurfaceID
	// StaleLink is set if a newer link has replaced the one that the call came on.
	StaleLink bool
	// Detached is set if no proxy is there to decide.
	Detached bool
	// CanAsk is set if the user will have the last word on an allowed call. desk.open_url needs that.
	CanAsk bool
	// OverRate is set if Rate.Take refused the call.
	OverRate bool
	// AtPrompt is set if the selected pane shows a tool's permission prompt. Only the host can know that.
	AtPrompt bool
}

// Check returns nil if the call is allowed, and else the first reason why not.
func Check(policy Policy, owner Owner, call Call) *relay.Error {
	request := call.Request
	if request.Fault != nil && request.Fault.Code != relay.CodeInvalidParams {
		return request.Fault
	}
	if call.StaleLink {
		return deny(relay.CodeAuthentication, "a newer connection has replaced the one that carried this request")
	}
	if denial := checkMethod(policy, call); denial != nil {
		return denial
	}
	if denial := checkSelectors(owner, request); denial != nil {
		return denial
	}
	if denial := checkScope(policy, owner, call); denial != nil {
		return denial
	}
	if request.Fault != nil {
		return request.Fault
	}
	if request.Params == nil || request.Params.Method() != request.Method {
		return deny(relay.CodeInvalidParams, "the parameters are not those of %s", request.Method)
	}
	if denial := CheckPrompt(policy, call); denial != nil {
		return denial
	}
	return checkLimits(policy, owner, call)
}

// CheckPrompt is the part of Check that keeps an agent from allowing its own tool call. A prompt can open
// while a verdict is on its way, so the host asks again just before it types.
func CheckPrompt(policy Policy, call Call) *relay.Error {
	typed, types := call.Request.Params.(relay.SendText)
	// An empty text asks for a terminal's right to type, which a person who has logged in to the host keeps.
	// Any other text is refused from outside the panes too, since a pane's process can leave its pane.
	atTerminal := typed.Text == "" && call.Caller == relay.NoSurface
	if !types || !call.AtPrompt || atTerminal || policy.AnswerPrompts == AnswerAny {
		return nil
	}
	return deny(relay.CodeSurfaceDenied, "denied by policy: answer_prompts lets only the user answer the permission prompt that %s shows", call.Request.Surface)
}

func checkMethod(policy Policy, call Call) *relay.Error {
	switch method := call.Request.Method; {
	case !method.Known():
		return deny(relay.CodeMethodDenied, "there is no method %+.32q", string(method))
	case slices.Contains(policy.DenyMethods, method):
		return deny(relay.CodeMethodDenied, "denied by policy: deny_methods lists %s", method)
	case method == relay.MethodOpenURL:
		return checkOpenURL(policy, call)
	case call.Detached && method.Kind() == relay.Gated && policy.WhenDetached != DetachedAllow:
		return deny(relay.CodeMethodDenied, "denied by policy: when_detached refuses %s until the user is connected again", method)
	}
	return nil
}

func checkSelectors(owner Owner, request relay.Request) *relay.Error {
	switch {
	case request.Workspace == "":
		return deny(relay.CodeWorkspaceDenied, "%s needs workspace_id, under exactly that key", request.Method)
	case request.Workspace != owner.Workspace:
		return deny(relay.CodeWorkspaceDenied, "workspace_id is not this workspace's")
	case request.Method.NeedsSurface() && request.Surface == relay.NoSurface:
		return deny(relay.CodeSurfaceDenied, `%s needs surface_id, under exactly that key, with a pane id such as "%%3"`, request.Method)
	}
	for _, id := range request.Surfaces() {
		if !owner.holds(id) {
			return deny(relay.CodeSurfaceDenied, "%s is not an open pane of this workspace", id)
		}
	}
	return nil
}

func checkScope(policy Policy, owner Owner, call Call) *relay.Error {
	switch {
	case policy.PaneScope == ScopeWorkspace, call.Request.Method.Kind() == relay.Read:
		return nil
	case policy.PaneScope != ScopeDescendants:
		return deny(relay.CodeSurfaceDenied, "denied by policy: pane_scope has a value that this version does not know")
	case !owner.holds(call.Caller):
		return deny(relay.CodeSurfaceDenied, "denied by policy: pane_scope lets only a process in a pane make changes")
	}
	for _, id := range call.Request.Surfaces() {
		if !owner.descends(id, call.Caller) {
			return deny(relay.CodeSurfaceDenied, "denied by policy: pane_scope lets %s change only itself and the panes it made, not %s", call.Caller, id)
		}
	}
	return nil
}

func checkLimits(policy Policy, owner Owner, call Call) *relay.Error {
	opens := call.Request.Method == relay.MethodSplit || call.Request.Method == relay.MethodCreate
	switch {
	case opens && len(owner.Surfaces) >= policy.MaxPanes:
		return deny(relay.CodeLimitExceeded, "denied by policy: max_panes is %d; close a pane first", policy.MaxPanes)
	case call.OverRate:
		return deny(relay.CodeLimitExceeded, "denied by policy: calls_per_second is %d; try again in a second", policy.CallsPerSecond)
	}
	return nil
}

func deny(code relay.Code, format string, args ...any) *relay.Error {
	return &relay.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
