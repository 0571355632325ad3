package proxy

import (
	"slices"
	"time"

	"tethermux/internal/near/control"
	"tethermux/internal/near/gate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// statusTimeout is how long `ls` waits for the host before it gets what the proxy knows.
	statusTimeout = time.Second
	// killTimeout outlasts the silence that ends a link, and is less than the command waits for the proxy.
	killTimeout = wire.DeadAfter + 4*time.Second
)

var replyDone = wire.Frame{Kind: wire.KindDone}

// controlHandlers has the requests of the proxy's socket.
func (p *Proxy) controlHandlers() map[wire.Kind]controlHandler {
	return map[wire.Kind]controlHandler{
		wire.KindCheckIn: p.serveBridge,
		wire.KindStatus:  p.serveStatus,
		wire.KindShow:    p.serveShow,
		wire.KindKill:    p.serveKill,
		wire.KindEvict:   p.serveEvict,
		wire.KindForward: p.serveForward,
		wire.KindSide:    p.serveSide,
		wire.KindWatch:   p.serveWatch,
	}
}

func (p *Proxy) serveShow(_ *wire.Socket, f wire.Frame) (wire.Frame, error) {
	p.gate.RefreshBridges()
	p.gate.Await(time.Second)
	return replyDone, p.goTo(f.Surface())
}

// explainMissing replaces the display's error if its cause is a quarantine.
func (p *Proxy) explainMissing(id relay.SurfaceID, err error) error {
	if name := p.Folder.Name; err != nil && slices.Contains(p.gate.Quarantined(), id) {
		return fault.New("`tethermux audit "+name+" --denied` says why, and `tethermux kill "+name+" "+id.String()+"` ends it", "pane %s is quarantined", id)
	}
	return err
}

func (p *Proxy) serveStatus(*wire.Socket, wire.Frame) (wire.Frame, error) {
	_ = p.refreshPanes(statusTimeout) // without an answer, what the proxy knows will do
	return wire.Message(wire.KindStatus, 0, p.status()), nil
}

// refreshPanes asks the host when each pane last wrote, which it does not tell unasked.
func (p *Proxy) refreshPanes(timeout time.Duration) error {
	status, err := p.connector.link.Load().askStatus(p.ctx, timeout)
	if err != nil {
		return err
	}
	p.gate.Await(gateGrace)
	p.display.refresh(status.Panes)
	return nil
}

// status describes the workspace as the proxy knows it.
func (p *Proxy) status() wire.Status {
	return wire.Status{
		Name: p.Folder.Name, Daemon: p.daemon, Attached: p.connector.link.Load() != nil,
		Panes: p.display.describe(), Quarantined: p.gate.Quarantined(), Forwards: p.forwards.List(),
	}
}

// serveKill sends the user's order on. One that empties the workspace returns when its end is on record.
func (p *Proxy) serveKill(_ *wire.Socket, f wire.Frame) (wire.Frame, error) {
	order, err := wire.Parse[wire.Kill](f)
	if err != nil {
		return wire.Frame{}, err
	}
	order.Daemon = p.daemon
	deadline := time.After(killTimeout)
	l := p.connector.link.Load()
	if order.Surface == relay.NoSurface {
		p.lastScreens.unwanted.Store(true)
	}
	answer, err := l.ask(p.ctx, wire.Message(wire.KindKill, 0, order), killTimeout)
	switch {
	case l == nil:
		return wire.Frame{}, err
	case len(answer.Payload) > 0:
		return wire.Frame{}, fault.New("`tethermux ls` lists the panes", "%s", farText(string(answer.Payload)))
	case err == nil && order.Surface != relay.NoSurface:
		p.gate.Await(gateGrace)
		return replyDone, nil
	}
	select {
	case <-p.ctx.Done():
	case <-l.gone:
	case <-deadline:
	}
	if p.ctx.Err() == nil || !p.end.over {
		return wire.Frame{}, control.ErrUnanswered
	}
	<-p.saved
	return replyDone, nil
}

func (p *Proxy) serveEvict(*wire.Socket, wire.Frame) (wire.Frame, error) {
	p.finish(p.attachedElsewhere())
	<-p.saved
	return replyDone, nil
}

// findLostPanes asks the host for its panes, after the gate has missed entries that may have opened or closed some.
func (p *Proxy) findLostPanes(feed *gate.Feed) {
	go func() {
		status, err := p.connector.link.Load().askStatus(p.ctx, rulesTimeout)
		if err != nil {
			return
		}
		feed.Reconcile(status, func() {
			p.display.update(wire.Update{Panes: status.Panes})
			p.store.savePanesSoon(p.status)
		})
	}()
}
