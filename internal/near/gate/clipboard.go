package gate

import (
	"fmt"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/relay"
)

// methodClipboard is on record for a write to the user's clipboard. No relay request has it.
const methodClipboard relay.Method = "desk.clipboard"

// Copy describes a pane's write to the user's clipboard.
type Copy struct {
	From relay.SurfaceID
	Size int
	// AfterKey is set if the user has just typed or clicked in that pane.
	AfterKey bool
	// HoldsPrefix is set if the text has the key that starts a command, which a paste would press.
	HoldsPrefix bool
}

// Clipboard reports whether the policy allows a write, and has that recorded. It never waits.
func (g *Gate) Clipboard(policy authz.Policy, c Copy) bool {
	r := audit.Record{
		Event: audit.Decision, Decision: audit.Allow, DecidedBy: audit.ByProxy,
		Method: methodClipboard, Caller: c.From.String(), Detail: fmt.Sprintf("%d bytes", c.Size),
	}
	denial := ""
	switch {
	case policy.Clipboard == authz.ClipboardAfterKey && !c.AfterKey:
		denial = `denied by policy: clipboard is "after-key", and no key or click came before; `
	case policy.Clipboard != authz.ClipboardAfterKey && policy.Clipboard != authz.ClipboardWrite:
		denial = `denied by policy: clipboard is "off"; `
	case c.HoldsPrefix:
		denial = "the text holds the key that starts a command; "
	}
	if denial != "" {
		r.Decision = audit.Deny
		r.Code = relay.CodeMethodDenied
		r.Detail = denial + r.Detail
	}
	return g.Record(r) && r.Decision == audit.Allow
}
