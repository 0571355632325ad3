package ledger

import (
	"tethermux/authz"
	"tethermux/relay"
)

// maxUserPanes bounds the local panes that a lying host can pass off as the doing of the user's command.
const maxUserPanes = 1024

// UserPolicy is the policy for the user's own commands, which refuses nothing that a person would do.
func UserPolicy() authz.Policy {
	return authz.Policy{MaxPanes: maxUserPanes, PaneScope: authz.ScopeWorkspace, WhenDetached: authz.DetachedAllow}
}

// Opens reports whether a method makes a new pane.
func Opens(method relay.Method) bool {
	return method == relay.MethodSplit || method == relay.MethodCreate
}

// Starts reports whether a method starts a process in a pane.
func Starts(method relay.Method) bool { return Opens(method) || method == relay.MethodRespawn }
