package proxy

import (
	"errors"
	"net"
	"os"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/bridge"
	"tethermux/internal/near/control"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// firstWord is how long a caller has to say what it wants.
	firstWord = 5 * time.Second
	// statusWait is how long `ls` waits for the host before it gets what the proxy knows.
	statusWait = time.Second
)

// takeSocket listens for bridges and commands, in place of an older proxy of the same name.
func (p *proxy) takeSocket() (*net.UnixListener, error) {
	listener, err := sock.Listen(p.socket)
	if errors.Is(err, sock.ErrInUse) {
		_ = control.Evict(p.Folder.Name) // whatever came of it, listening tells
		if listener, err = sock.Listen(p.socket); errors.Is(err, sock.ErrInUse) && os.Remove(p.socket) == nil {
			listener, err = sock.Listen(p.socket) // the older one is suspended
		}
	}
	if err != nil {
		return nil, fault.New("set TETHERMUX_TMPDIR to a folder of your own on a local disk; the workspace keeps running", "listen for the viewer's panes: %w", err)
	}
	return listener, nil
}

func (p *proxy) accept(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case err == nil:
			p.workers.Go(func() { p.answer(conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of descriptors
			p.warn(err)
			time.Sleep(firstBackoff)
		}
	}
}

// answer serves one bridge or command.
func (p *proxy) answer(conn *net.UnixConn) {
	socket := &wire.Socket{UnixConn: conn}
	defer conn.Close()
	defer socket.DropFiles()
	if _, err := sock.Peer(conn); err != nil || conn.SetReadDeadline(time.Now().Add(firstWord)) != nil {
		return
	}
	f, err := wire.ReadFrame(socket, nil)
	if err != nil || conn.SetReadDeadline(time.Time{}) != nil {
		return
	}
	reply := wire.Frame{Kind: wire.KindDone}
	switch f.Kind {
	case wire.KindCheckIn:
		reply, err = p.host(socket, f)
	case wire.KindStatus:
		reply = wire.Message(wire.KindStatus, 0, p.freshStatus())
	case wire.KindShow:
		err = p.showAgain(f.Surface())
	case wire.KindKill:
		err = p.passKill(f)
	case wire.KindEvict:
		p.finish(p.displaced())
		<-p.settled
	default:
		err = fault.New("detach and attach again", "the running proxy is older than this command")
	}
	switch {
	case errors.Is(err, control.ErrUnanswered):
		return
	case errors.Is(err, control.ErrNoLink):
		reply = wire.Message(wire.KindRefusal, 0, wire.Refusal{Reason: wire.ReasonGone})
	case err != nil:
		reply = wire.Message(wire.KindRefusal, 0, wire.Refusal{Reason: wire.ReasonFailed, Message: err.Error(), Hint: fault.Hint(err)})
	}
	_ = wire.WriteFrame(conn, reply) // the caller may have left
}

// host shows a surface on a bridge's terminal until either of them ends.
func (p *proxy) host(socket *wire.Socket, f wire.Frame) (wire.Frame, error) {
	checkIn, err := wire.Parse[wire.CheckIn](f)
	if err != nil {
		return wire.Frame{}, err
	}
	in, out, err := socket.TakePair()
	if err != nil {
		return wire.Frame{}, err
	}
	var guest *place
	guest, err = p.newPlace(in, out, checkIn.Surface, bridge.Options{Lost: func() { guest.dismiss(0) }})
	os.NewFile(uintptr(in), "stdin").Close()
	os.NewFile(uintptr(out), "stdout").Close()
	if err != nil {
		return wire.Frame{}, err
	}
	defer guest.vacate(false)
	if err := p.admit(guest, checkIn); err != nil {
		return wire.Frame{}, err
	}
	defer p.seeOff(guest)
	p.workers.Go(func() {
		for {
			if _, err := wire.ReadFrame(socket, nil); err != nil {
				guest.dismiss(0)
				return
			}
			guest.seat.Resized()
		}
	})
	return wire.Message(wire.KindExit, 0, wire.Exit{Status: <-guest.dismissed}), nil
}

// admit gives a bridge its pane, if the workspace holds that. An earlier bridge of the pane makes way.
func (p *proxy) admit(guest *place, checkIn wire.CheckIn) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.end != nil || checkIn.Workspace != p.keeper.workspace {
		return fault.New("see `tethermux ls`", "workspace %s is not attached here", fault.Text(string(checkIn.Workspace)))
	}
	pane, err := p.find(checkIn.Surface)
	if err != nil {
		return err
	}
	if pane.guest != nil {
		pane.guest.dismiss(0)
	}
	pane.guest = guest
	p.driver.CheckedIn(pane.ID, checkIn.Env)
	p.keeper.note(audit.Attach, pane.ID, "")
	guest.seat.Acquire()
	p.entitle(pane)
	if p.watch(guest); p.link == nil {
		guest.seat.Banner(p.outageLine())
	}
	return nil
}

func (p *proxy) seeOff(guest *place) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unwatch(guest)
	if pane := p.panes[guest.surface]; pane != nil && pane.guest == guest && p.end == nil {
		pane.guest = nil
		p.driver.Gone(pane.ID)
		p.keeper.note(audit.Detach, pane.ID, "its local pane closed")
	}
}

// find needs the lock.
func (p *proxy) find(id relay.SurfaceID) (*pane, error) {
	name := p.Folder.Name
	switch {
	case p.keeper.quarantined[id]:
		return nil, fault.New("`tethermux audit "+name+" --denied` says why, and `tethermux kill "+name+" "+id.String()+"` ends it", "pane %s is quarantined", id)
	case p.panes[id] == nil:
		return nil, fault.New("`tethermux ls` lists its panes", "%s has no pane %s", name, id)
	}
	return p.panes[id], nil
}

// showAgain brings back a pane whose local pane was closed, or switches to it where there are no local panes.
func (p *proxy) showAgain(id relay.SurfaceID) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	pane, err := p.find(id)
	switch {
	case err != nil:
		return err
	case p.own == nil:
		return fault.New("", "%s has no terminal to show it on", p.Folder.Name)
	case p.driver == nil:
		p.switchTo(pane)
	default:
		p.show(pane)
	}
	return nil
}

func (p *proxy) freshStatus() wire.Status {
	far := make(chan []wire.Pane, 1)
	p.workers.Go(func() {
		status, _ := p.farStatus()
		far <- status.Panes
	})
	var fresh []wire.Pane
	select {
	case fresh = <-far:
	case <-time.After(statusWait):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refresh(fresh)
	return p.status()
}

// passKill sends the user's order on. One that empties the workspace returns when its end is on record.
func (p *proxy) passKill(f wire.Frame) error {
	order, err := wire.Parse[wire.Kill](f)
	if err != nil {
		return err
	}
	p.mu.Lock()
	order.Daemon = p.keeper.daemon
	l := p.link
	p.mu.Unlock()
	answer, answered := p.ask(wire.Message(wire.KindKill, 0, order))
	switch {
	case answered && len(answer.Payload) > 0:
		return fault.New("`tethermux ls` lists the panes", "%s", fault.Text(string(answer.Payload)))
	case answered && order.Surface != relay.NoSurface:
		return nil
	case l == nil:
		return control.ErrNoLink
	}
	select {
	case <-p.ctx.Done():
	case <-l.gone:
	}
	if p.ctx.Err() != nil {
		if <-p.settled; p.end.over {
			return nil
		}
	}
	return control.ErrUnanswered
}
