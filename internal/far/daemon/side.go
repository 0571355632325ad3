package daemon

import (
	"errors"
	"fmt"
	"io"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// watchPause gathers the changes of a busy workspace for those who watch it.
const watchPause = 20 * time.Millisecond

var errNotApproved = errors.New("the user's machine did not put the request on record")

// onSide serves a side connection that a link process has made.
func (d *Daemon) onSide(c client, _ wire.Frame) {
	if d.spawner.PaneOf(c.pid) != relay.NoSurface {
		refusal := refusalOf(fault.New("use tmux here", "a pane of this workspace cannot act as its user"))
		_ = wire.WriteFrame(c.socket, wire.Message(wire.KindRefusal, 0, refusal)) // the client may have left
		return
	}
	if denial := d.refuseSibling(shimapi.Origin{Caller: relay.NoSurface}, c.pid); denial != nil {
		_ = wire.WriteFrame(c.socket, wire.Message(wire.KindRefusal, 0, refusalOf(denial))) // the client may have left
		return
	}
	d.serveSide(c.socket, c.frames)
}

// serveSideStream serves a side connection that comes on the link.
func (d *Daemon) serveSideStream(s *wire.Stream) error {
	d.serveSide(s, s)
	return nil
}

// serveSide carries out one command of the user's; see wire.Order.
func (d *Daemon) serveSide(conn io.Writer, frames io.Reader) {
	err := wire.WriteFrame(conn, wire.Message(wire.KindStatus, 0, d.status()))
	if err != nil {
		return
	}
	command, err := wire.ReadFrame(frames, nil)
	if err != nil {
		return
	}
	d.serveCall(conn, frames, func(call *caller) int {
		go call.ping()
		status, err := d.carryOut(call, command)
		if err != nil {
			_ = call.send(wire.Message(wire.KindRefusal, 0, refusalOf(err)), false) // the status follows
			return 1
		}
		return status
	})
}

func (d *Daemon) carryOut(call *caller, command wire.Frame) (int, error) {
	switch command.Kind {
	case wire.KindInvoke:
		args, err := wire.ParseInvocation(command)
		if err != nil {
			return 1, err
		}
		return d.tmux.Run(call.gone, shimapi.Invocation{
			Caller: relay.NoSurface, User: call, Argv: args.Argv,
			Stdin: call, Stdout: call.stream(wire.KindStdout), Stderr: call.stream(wire.KindStderr),
		}), nil
	case wire.KindOrder:
		order, err := wire.Parse[wire.Order](command)
		if err != nil {
			return 1, err
		}
		return 0, d.carryOutOrder(call, order)
	}
	return 1, fmt.Errorf("%w: frame %d is no command", wire.ErrProtocol, command.Kind)
}

// ping shows near that a command which takes long is still under way.
func (c *caller) ping() {
	for syncutil.Sleep(c.gone, wire.Heartbeat) {
		_ = c.send(wire.Frame{Kind: wire.KindPing}, true) // the reader finds a failure too
	}
}

// Approve implements shimapi.User.
func (c *caller) Approve(e wire.Entry) (receipt string, err error) {
	_ = c.send(e.Frame(), true) // if that fails, no approval comes
	select {
	case approval := <-c.approvals:
		if approval.Receipt != "" {
			return approval.Receipt, nil
		}
	case <-c.gone.Done():
	case <-time.After(wire.DeadAfter):
		c.cancel() // or a late approval would pass for that of the next request
	}
	return "", errNotApproved
}

// onWatch sends the status, and again after each change, until the client or the workspace ends.
func (d *Daemon) onWatch(c client, _ wire.Frame) {
	call := newCaller(c.socket, c.frames)
	for {
		changed := d.updates.watchers.Next()
		if call.send(wire.Message(wire.KindStatus, 0, d.status()), true) != nil {
			return
		}
		time.Sleep(watchPause)
		select {
		case <-changed:
			time.Sleep(changeDelay) // the shim tells of a change before it has made all of it
		case <-call.gone.Done():
			return
		}
	}
}
