package gate

import (
	"fmt"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/relay"
)

// methodClipboard is on record for a write to the user's clipboard. No relay request has it.
const methodClipboard relay.Method = "desk.clipboard"

// Clipboard reports whether the policy lets a pane put so many bytes on the user's clipboard, and has that recorded.
// It never waits. The text itself is not recorded. One that holds the prefix key is denied: pasted, it could answer a question.
func (g *Gate) Clipboard(policy authz.Policy, from relay.SurfaceID, size int, holdsPrefix bool) bool {
	r := audit.Record{
		Event: audit.Decision, Decision: audit.Allow, DecidedBy: audit.ByProxy,
		Method: methodClipboard, Caller: from.String(), Detail: fmt.Sprintf("%d bytes", size),
	}
	denial := ""
	switch {
	case policy.Clipboard != authz.ClipboardWrite:
		denial = `denied by policy: clipboard is "off"; `
	case holdsPrefix:
		denial = "the text holds the key that starts a command; "
	}
	if denial != "" {
		r.Decision = audit.Deny
		r.Code = relay.CodeMethodDenied
		r.Detail = denial + r.Detail
	}
	return g.Record(r) && r.Decision == audit.Allow
}
