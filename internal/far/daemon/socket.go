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
	"strings"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// acceptPause follows a failed accept, which mostly means that descriptors have run out.
const acceptPause = 50 * time.Millisecond

func (d *Daemon) accept(listener *sock.Listener) {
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

// client is a connection to the daemon's socket.
type client struct {
	socket *wire.Socket
	// frames reads the socket from after the first frame.
	frames io.Reader
	pid    int
}

// serve answers one connection to the daemon's socket.
func (d *Daemon) serve(conn *net.UnixConn) {
	defer conn.Close()
	defer d.log.recoverFrom("ended a call")
	pid, err := sock.Peer(conn)
	if err != nil {
		return
	}
	c := client{socket: &wire.Socket{UnixConn: conn}, pid: pid}
	defer c.socket.DropFiles()
	frames := bufio.NewReader(c.socket)
	c.frames = frames
	if isRealClient(frames) {
		d.refuseRealClient(c)
		return
	}
	f, err := wire.ReadFrame(c.frames, nil)
	if handle := socketHandlers[f.Kind]; err == nil && handle != nil {
		handle(d, c, f)
	}
}

func (d *Daemon) onSocketStatus(c client, _ wire.Frame) {
	_ = wire.WriteFrame(c.socket, wire.Message(wire.KindStatus, 0, d.status())) // the client may have left
}

func (d *Daemon) onSocketKill(c client, f wire.Frame) {
	order, err := wire.Parse[wire.Kill](f)
	if err != nil {
		return
	}
	done := d.kill(order)
	_ = wire.WriteFrame(c.socket, done) // the client may have left
	if open, _ := d.admitter.held(); len(done.Payload) == 0 && len(open) == 0 {
		<-d.ended // the link process is waiting to collect the journal
	}
}

// serveCall sends the client the exit code that run returns, or an error if that panics.
func (d *Daemon) serveCall(conn io.Writer, frames io.Reader, run func(*caller) int) {
	d.calls.add(1)
	defer d.calls.add(-1)
	call := newCaller(conn, frames)
	code := 1
	defer func() {
		if value := recover(); value != nil {
			d.log.panicked("ended a call", value)
			fmt.Fprintln(call.stream(wire.KindStderr), "tethermux: a bug ended this call; the workspace runs on")
		}
		call.finish(code)
	}()
	code = run(call)
}

// onInvoke carries out one run of `tmux`.
func (d *Daemon) onInvoke(c client, f wire.Frame) { d.invoke(c, f, nil) }

func (d *Daemon) invoke(c client, f wire.Frame, route *wire.Route) {
	args, err := wire.ParseInvocation(f)
	if err != nil {
		return
	}
	d.serveCall(c.socket, c.frames, func(call *caller) int {
		from := shimapi.Origin{Caller: d.spawner.PaneOf(c.pid)}
		if denial := d.refuseSibling(shimapi.Origin{Caller: from.Caller, Argv: args.Argv}, c.pid); denial != nil {
			fmt.Fprintln(call.stream(wire.KindStderr), denial.Message)
			return 1
		}
		if d.meantForAnother(args.Env) {
			fmt.Fprintf(call.stream(wire.KindStderr), "no server running on %s: this process belongs to an earlier workspace named %s\n", d.socket, d.name)
			return 1
		}
		invocation := shimapi.Invocation{
			Caller: from.Caller, Argv: args.Argv, Dir: args.Dir, Env: args.Env, PID: c.pid, Route: route,
			Stdin: call, Stdout: call.stream(wire.KindStdout), Stderr: call.stream(wire.KindStderr), Flush: call.flush,
		}
		if args.Size.Cols > 0 {
			invocation.Console = &console{
				admitter: d.admitter, panes: d.panes, caller: call, pane: from.Caller, pid: c.pid, env: args.Env, size: args.Size,
			}
		}
		return d.tmux.Run(call.gone, invocation)
	})
}

// meantForAnother reports whether a caller's environment is from a workspace that had our socket's path before.
func (d *Daemon) meantForAnother(env []string) bool {
	workspace := environ.Get(env, "TETHERMUX_WORKSPACE_ID")
	return workspace != "" && workspace != string(d.workspace) &&
		(strings.HasPrefix(environ.Get(env, "TMUX"), d.socket+",") || environ.Get(env, wire.SocketVariable) == d.socket)
}

// onCall carries out one relay request from `tethermux-host call`.
func (d *Daemon) onCall(c client, _ wire.Frame) {
	d.serveCall(c.socket, c.frames, func(call *caller) int {
		from := shimapi.Origin{Caller: d.spawner.PaneOf(c.pid)}
		if denial := d.refuseSibling(from, c.pid); denial != nil {
			fmt.Fprintln(call.stream(wire.KindStderr), denial.Message)
			return 1
		}
		reply, err := d.answer(call.gone, from, call)
		if err == nil {
			out := json.NewEncoder(call.stream(wire.KindStdout))
			out.SetEscapeHTML(false)
			err = out.Encode(reply)
		}
		if err != nil || !reply.OK {
			return 1
		}
		return 0
	})
}

func (d *Daemon) answer(ctx context.Context, from shimapi.Origin, stdin io.Reader) (relay.Reply, error) {
	line, whole, err := d.budget.read(stdin)
	if err != nil {
		return relay.Reply{}, err
	}
	if whole {
		defer d.budget.release(len(line))
		from.Line = line
		return d.call(ctx, from, relay.Decode(from.Line)), nil
	}
	// Only its start was kept, which names the request.
	req := relay.Decode(bytes.TrimRight(line, "}"))
	req.Fault = &relay.Error{
		Code:    relay.CodeInvalidRequest,
		Message: fmt.Sprintf("the request, with others that are waiting, is larger than %d MiB", relay.MaxRequest>>20),
	}
	return relay.Reply{ID: req.ID, Error: d.admitter.refuseOversized(from, req)}, nil
}
