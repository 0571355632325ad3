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
// It never waits. The text itself is not recorded.
func (g *Gate) Clipboard(policy authz.Policy, from relay.SurfaceID, size int) bool {
	r := audit.Record{
		Event: audit.Decision, Decision: audit.Allow, DecidedBy: audit.ByProxy,
		Method: methodClipboard, Caller: from.String(), Detail: fmt.Sprintf("%d bytes", size),
	}
	if policy.Clipboard != authz.ClipboardWrite {
		r.Decision = audit.Deny
		r.Code = relay.CodeMethodDenied
		r.Detail = `denied by policy: clipboard is "off"; ` + r.Detail
	}
	return g.Record(r) && r.Decision == audit.Allow
}
