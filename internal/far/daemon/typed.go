package daemon

import (
	"tethermux/internal/far/admit"
	"tethermux/internal/far/shimapi"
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
	return admit.TypedByLength(from, req)
}
