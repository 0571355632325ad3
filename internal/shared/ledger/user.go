package ledger

import (
	"math"

	"tethermux/authz"
	"tethermux/relay"
)

// UserPolicy is the policy for the user's own commands, which refuses nothing.
func UserPolicy() authz.Policy {
	return authz.Policy{MaxPanes: math.MaxInt, PaneScope: authz.ScopeWorkspace, WhenDetached: authz.DetachedAllow}
}

// Opens reports whether a method makes a new pane.
func Opens(method relay.Method) bool {
	return method == relay.MethodSplit || method == relay.MethodCreate
}

// Starts reports whether a method starts a process in a pane.
func Starts(method relay.Method) bool { return Opens(method) || method == relay.MethodRespawn }
