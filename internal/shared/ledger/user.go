package ledger

import (
	"math"

	"tethermux/authz"
	"tethermux/planner"
	"tethermux/relay"
)

// DecideForUser is Decide for a command of the user's own. The policy is for the host's programs,
// so only the request's form and selectors are checked.
func (l *Ledger) DecideForUser(request relay.Request, proposed relay.SurfaceID) (planner.Plan, *relay.Error) {
	policy := authz.DefaultPolicy()
	policy.MaxPanes = math.MaxInt
	return l.Decide(policy, authz.Call{Request: request, Caller: relay.NoSurface}, proposed)
}

// Opens reports whether a method makes a new pane.
func Opens(method relay.Method) bool {
	return method == relay.MethodSplit || method == relay.MethodCreate
}

// Starts reports whether a method starts a process in a pane.
func Starts(method relay.Method) bool { return Opens(method) || method == relay.MethodRespawn }
