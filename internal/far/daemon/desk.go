package daemon

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// deskCalls are the requests that wait for the user.
type deskCalls struct {
	lastID atomic.Uint32
	// replies maps each one's stream to a chan wire.DeskReply.
	replies sync.Map
}

// ask sends a request on a link, and returns nil if near has carried it out.
func (c *deskCalls) ask(ctx context.Context, l *link, e wire.Entry) *relay.Error {
	f := e.Frame()
	f.Kind = wire.KindDeskRequest
	f.Stream = c.lastID.Add(1)
	replied := make(chan wire.DeskReply, 1)
	c.replies.Store(f.Stream, replied)
	defer c.replies.Delete(f.Stream)
	l.conn.Send(f)
	select {
	case reply := <-replied:
		return reply.Error
	case <-l.fenced:
	case <-ctx.Done():
	}
	return &relay.Error{Code: relay.CodeUnavailable, Message: "the user's connection ended before the answer"}
}

func (d *Daemon) onDeskReply(_ *link, stream uint32, reply wire.DeskReply) {
	waiting, _ := d.deskCalls.replies.LoadAndDelete(stream)
	if replied, ok := waiting.(chan wire.DeskReply); ok {
		replied <- reply
	}
}

// call carries out one relay request. One for the user goes the usual way only to be denied on record.
func (d *Daemon) call(ctx context.Context, from shimapi.Origin, req relay.Request) relay.Reply {
	l := d.uplink.current()
	if req.Method != relay.MethodOpenURL || req.Fault != nil || l == nil || !d.admitter.proxyHasDesk() {
		return d.tmux.Call(ctx, from, req)
	}
	if failure := d.deskCalls.ask(ctx, l, d.admitter.entryFor(from, req)); failure != nil {
		return relay.Reply{ID: req.ID, Error: failure}
	}
	return relay.Reply{ID: req.ID, OK: true, Result: &relay.Result{}}
}

// onBrowse carries out one run of $BROWSER.
func (d *Daemon) onBrowse(c client, f wire.Frame) {
	args, err := wire.ParseInvocation(f)
	if err != nil || len(args.Argv) != 1 {
		return
	}
	d.serveCall(c.socket, c.frames, func(call *caller) int {
		from := shimapi.Origin{Caller: d.spawner.PaneOf(c.pid)}
		if d.meantForAnother(args.Env) || d.refuseSibling(from, c.pid) != nil {
			fmt.Fprintln(call.stream(wire.KindStderr), "tethermux: the URL was not opened: this process belongs to another workspace")
			return 1
		}
		reply := d.call(call.gone, from, relay.NewRequest("", d.workspace, relay.NoSurface, relay.OpenURL{URL: args.Argv[0]}))
		if !reply.OK {
			fmt.Fprintln(call.stream(wire.KindStderr), "tethermux: the URL was not opened:", reply.Error.Message)
			return 1
		}
		return 0
	})
}
