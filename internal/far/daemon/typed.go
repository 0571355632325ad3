package daemon

import (
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/redact"
	"tethermux/relay"
)

// hideTyped keeps text that is typed at a password prompt out of the request, and so off the link and every record.
func (d *Daemon) hideTyped(from shimapi.Origin, req relay.Request) (shimapi.Origin, relay.Request) {
	if req.Method != relay.MethodSendText {
		return from, req
	}
	if t := d.panes.Get(req.Surface); t == nil || !t.HidesTyping() {
		return from, req
	}
	return typedByLength(from, req)
}

// typedByLength replaces the text that a request types with its length. The pane still gets the text itself.
func typedByLength(from shimapi.Origin, req relay.Request) (shimapi.Origin, relay.Request) {
	from.Argv = new(redact.Redactor).TypedByLength().Argv(from.Argv)
	if typed, ok := req.Params.(relay.SendText); ok && req.Fault == nil && typed.Text != "" {
		req.Params = relay.SendText{Text: redact.Length(typed.Text)}
		if from.Line != nil {
			from.Line = relay.Encode(req)
		}
	}
	return from, req
}
