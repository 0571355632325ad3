package admit

import (
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/redact"
	"tethermux/relay"
)

// TypedByLength replaces the text that a request types with its length. The pane still gets the text itself.
func TypedByLength(from shimapi.Origin, req relay.Request) (shimapi.Origin, relay.Request) {
	from.Argv = new(redact.Redactor).TypedByLength().Argv(from.Argv)
	if typed, ok := req.Params.(relay.SendText); ok && req.Fault == nil && typed.Text != "" {
		req.Params = relay.SendText{Text: redact.Length(typed.Text)}
		if from.Line != nil {
			from.Line = relay.Encode(req)
		}
	}
	return from, req
}
