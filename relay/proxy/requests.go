package proxy

import (
	"context"
	"errors"
	"time"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// watchPause gathers the changes of a busy workspace for those who watch it.
const watchPause = 20 * time.Millisecond

// requests serves bridges and the user's other commands, on the proxy's socket.
type requests struct{ proxy *Proxy }

func (r requests) handlers(socket *sock.Receiver) []link.Handler {
	p := r.proxy
	table := []link.Handler{
		wire.ShowOnBridge.Handle(func(s *link.Stream, checkIn wire.CheckIn) (wire.ExitCode, error) {
			return r.showOnBridge(s, socket, checkIn)
		}),
		wire.Join.Handle(r.join),
		wire.Describe.Handle(r.describe),
		wire.Watch.Handle(r.watch),
		wire.GoTo.Handle(r.goTo),
		wire.KillPanes.Handle(r.kill),
		wire.Evict.Handle(r.evict),
		wire.ChangeForward.Handle(ports{p}.change),
	}
	for _, command := range wire.Commands() {
		table = append(table, command.Relay(p.connector.conn))
	}
	return table
}

// join tells a command whether this proxy can take it to its daemon. If not, the command dials by itself.
func (r requests) join(_ *link.Stream, target wire.Target) (none link.Empty, err error) {
	p := r.proxy
	if target.Daemon != p.daemon || p.ctx.Err() != nil || !p.connector.session.Load().answering() {
		err = wire.NoLink
	}
	return none, err
}

// describe says that the workspace is attached only if the host has just answered, so that no old state passes as fresh.
func (r requests) describe(s *link.Stream, _ link.Empty) (wire.Status, error) {
	err := r.proxy.refreshPanes(s.Context())
	status := r.proxy.status()
	status.Attached = err == nil
	return status, nil
}

// watch sends the status now and after each change, until the command or the proxy ends.
func (r requests) watch(s *link.Stream, _ wire.Target) (none link.Empty, err error) {
	p := r.proxy
	_ = p.refreshPanes(s.Context()) // Without an answer, what the proxy knows will do.
	silenceCheck := time.NewTicker(wire.Heartbeat / 2)
	defer silenceCheck.Stop()
	for err == nil {
		changed := p.display.changed.Next()
		status := p.status()
		status.Attached = p.connector.session.Load().answering()
		err = link.Send(s, status)
		for news := false; !news; {
			select {
			case <-changed:
				news = true
				time.Sleep(watchPause)
			case <-silenceCheck.C:
				news = status.Attached != p.connector.session.Load().answering()
			case <-s.Context().Done():
				return none, nil
			case <-p.ctx.Done():
				return none, nil
			}
		}
	}
	return none, err
}

func (r requests) goTo(s *link.Stream, id relay.SurfaceID) (link.Empty, error) {
	p := r.proxy
	ctx, cancel := context.WithTimeout(s.Context(), wire.Heartbeat)
	defer cancel()
	p.gate.RefreshBridges(ctx)
	if p.goTo(id) == nil {
		return link.Empty{}, nil
	}
	_ = p.refreshPanes(s.Context()) // The host may only just have opened the pane.
	return link.Empty{}, p.goTo(id)
}

// kill sends the user's order on. One that empties the workspace returns when its end is on record.
func (r requests) kill(stream *link.Stream, order wire.KillRequest) (wire.KillResult, error) {
	p := r.proxy
	s := p.connector.session.Load()
	if s == nil {
		return wire.KillResult{}, wire.NoLink
	}
	order.Daemon = p.daemon
	if order.Surface == relay.NoSurface {
		p.killed.Store(true)
	}
	ctx, cancel := context.WithTimeout(stream.Context(), wire.KillTimeout)
	defer cancel()
	result, err := wire.KillPanes.Call(ctx, s.conn, order)
	switch {
	case err == nil:
		s.awaitEntry(result.Last, gateGrace)
	case errors.Is(err, link.Cancelled):
		err = link.Lost.Because(err)
	case errors.Is(err, link.Lost):
		<-s.followed
		if p.ctx.Err() != nil && p.end.over {
			<-p.saved
			err = nil
		}
	}
	return result, err
}

func (r requests) evict(*link.Stream, link.Empty) (none link.Empty, err error) {
	r.proxy.finish(r.proxy.attachedElsewhere())
	<-r.proxy.saved
	return none, nil
}
