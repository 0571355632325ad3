package daemon

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// acceptPause follows a failed accept, which mostly means that descriptors have run out.
const acceptPause = 50 * time.Millisecond

func (d *daemon) accept(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptPause)
		default:
			go d.serve(conn)
		}
	}
}

// serve answers one connection to the daemon's socket.
func (d *daemon) serve(conn *net.UnixConn) {
	defer conn.Close()
	pid, err := sock.Peer(conn)
	if err != nil {
		return
	}
	socket := &wire.Socket{UnixConn: conn}
	defer socket.DropFiles()
	frames := bufio.NewReader(socket)
	f, err := wire.ReadFrame(frames, nil)
	if err != nil {
		return
	}
	<-d.opened
	switch f.Kind {
	case wire.KindInvoke:
		defer d.busy()()
		d.invoke(newCaller(conn, frames), pid, f)
	case wire.KindCall:
		defer d.busy()()
		d.call(newCaller(conn, frames), pid)
	case wire.KindAdopt:
		d.adopt(socket, f)
	case wire.KindStatus:
		_ = wire.WriteFrame(conn, wire.Message(wire.KindStatus, 0, d.status()))
	case wire.KindKill:
		if kill, err := wire.Parse[wire.Kill](f); err == nil {
			failure := d.kill(kill)
			_ = wire.WriteFrame(conn, wire.Frame{Kind: wire.KindDone, Payload: []byte(failure)})
			if failure == "" && d.emptied() {
				<-d.ended // the link process is waiting to collect the journal
			}
		}
	}
}

func (d *daemon) invoke(c *caller, pid int, f wire.Frame) {
	call, err := wire.ParseInvocation(f)
	if err != nil {
		return
	}
	invocation := shimapi.Invocation{
		Caller: d.children.caller(pid), Argv: call.Argv, Dir: call.Dir, Env: call.Env, PID: pid,
		Stdin: c, Stdout: c.stream(wire.KindStdout), Stderr: c.stream(wire.KindStderr),
	}
	if call.Size.Cols > 0 {
		invocation.Console = &console{daemon: d, caller: c, pid: pid, env: call.Env, size: call.Size}
	}
	c.finish(d.tmux.Run(c.context(), invocation))
}

// call carries out one relay request from `tethermux-host call`.
func (d *daemon) call(c *caller, pid int) {
	from := shimapi.Origin{Caller: d.children.caller(pid)}
	reply, err := d.answer(c.context(), from, c)
	if err != nil {
		return
	}
	out := json.NewEncoder(c.stream(wire.KindStdout))
	out.SetEscapeHTML(false)
	if out.Encode(reply) != nil || !reply.OK {
		c.finish(1)
		return
	}
	c.finish(0)
}

func (d *daemon) answer(ctx context.Context, from shimapi.Origin, stdin io.Reader) (relay.Reply, error) {
	line, whole, err := d.budget.read(stdin)
	if err != nil {
		return relay.Reply{}, err
	}
	if whole {
		defer d.budget.release(len(line))
		from.Line = line
		return d.tmux.Call(ctx, from, relay.Decode(from.Line)), nil
	}
	// Only its start was kept, which names the request.
	req := relay.Decode(bytes.TrimRight(line, "}"))
	req.Fault = &relay.Error{
		Code:    relay.CodeInvalidRequest,
		Message: fmt.Sprintf("the request, with others that are waiting, is larger than %d MiB", relay.MaxRequest>>20),
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	from.Line = relay.Encode(req)
	return relay.Reply{ID: req.ID, Error: d.refuse(d.describe(from, req), req)}, nil
}

// busy counts a call until the returned function is called, so that the daemon's end does not cut off its answer.
func (d *daemon) busy() (done func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls++
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.calls--
		d.changed.Broadcast()
	}
}
