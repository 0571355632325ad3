package daemon

import (
	"context"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// call carries out one relay request. One for the user goes the usual way only to be denied on record.
func (d *Daemon) call(ctx context.Context, from shimapi.Origin, req relay.Request) relay.Reply {
	s := d.uplink.current()
	if req.Method != relay.MethodOpenURL || req.Fault != nil || s == nil {
		return d.tmux.Call(ctx, from, req)
	}
	e := d.admitter.EntryFor(from, req)
	e.Number = d.admitter.Last()
	if len(e.Line) > wire.OpenURL.Limit/2 {
		return d.tmux.Call(ctx, from, req)
	}
	reply, err := wire.OpenURL.Call(ctx, s.conn, e)
	if err != nil {
		reply.Error = &relay.Error{Code: relay.CodeUnavailable, Message: "the user's connection ended before the answer"}
	}
	if reply.Error != nil {
		return relay.Reply{ID: req.ID, Error: reply.Error}
	}
	return relay.Reply{ID: req.ID, OK: true, Result: &relay.Result{}}
}
