package proxy

import (
	"context"
	"errors"
	"io"
	"time"

	"tethermux/internal/near/control"
	"tethermux/internal/near/side"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// This file lends the link and the proxy's knowledge to the user's other commands.

// watchPause gathers the changes of a busy workspace for those who watch it.
const watchPause = 20 * time.Millisecond

func (p *Proxy) openSide() (*wire.Stream, error) {
	mux := p.connector.mux()
	if mux == nil {
		return nil, control.ErrNoLink
	}
	return wire.OpenStream(mux, wire.FeatureAgents, struct{}{})
}

// serveSide joins a command to a side connection on the link.
func (p *Proxy) serveSide(socket *wire.Socket, _ wire.Frame) (wire.Frame, error) {
	stream, err := p.openSide()
	if errors.Is(err, wire.ErrOlder) { // its status tells the command so
		_ = wire.WriteFrame(socket, replyDone) // the command may have left
		return wire.Message(wire.KindStatus, 0, p.status()), nil
	}
	if err != nil {
		return wire.Frame{}, err
	}
	defer context.AfterFunc(p.ctx, func() { _ = socket.SetDeadline(time.Now().Add(closeTimeout)) })()
	_ = wire.WriteFrame(socket, replyDone) // as above
	_ = wire.Join(stream, socket.UnixConn) // the command finds a failure itself
	return wire.Frame{}, control.ErrUnanswered
}

// serveWatch sends the status now and after each change, until the command or the proxy ends.
func (p *Proxy) serveWatch(socket *wire.Socket, _ wire.Frame) (wire.Frame, error) {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { socket.Close() })
	p.control.calls.Go(func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, socket.UnixConn) // only its end matters
	})
	_ = p.refreshPanes(statusTimeout) // without an answer, what the proxy knows will do
	for err := wire.WriteFrame(socket, replyDone); err == nil; {
		changed := p.display.changed.Next()
		err = wire.WriteFrame(socket, wire.Message(wire.KindStatus, 0, p.status()))
		time.Sleep(watchPause)
		select {
		case <-changed:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return wire.Frame{}, control.ErrUnanswered
}

// openShell opens a far login shell beside a pane, and goes to it.
func (p *Proxy) openShell(from *localPane) {
	beside := p.display.paneOf(from)
	workspace := side.Workspace{
		Name: p.Folder.Name, Daemon: p.daemon,
		Dial:   func(context.Context) (io.ReadWriteCloser, error) { return p.openSide() },
		Record: func(change side.Change) (string, error) { return side.Record(p.Folder, p.settings(), change) },
	}
	p.workers.Go(func() {
		id, err := workspace.Shell(p.ctx, beside)
		if err == nil {
			err = p.goTo(id)
		}
		if err != nil && p.ctx.Err() == nil {
			p.display.flashWarnings([]string{"no shell was opened: " + err.Error()})
		}
	})
}

// goTo shows a pane, which the host may only just have opened, and gives it the focus.
func (p *Proxy) goTo(id relay.SurfaceID) error {
	p.gate.Await(gateGrace)
	return p.explainMissing(id, p.display.goTo(id))
}
