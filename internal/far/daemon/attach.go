package daemon

import (
	"errors"
	"io"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// onAdopt serves the link that a link process offers. If the workspace is ending,
// it says nothing, and that process tries again.
func (d *Daemon) onAdopt(c client, f wire.Frame) {
	l, offer, err := takeLink(c.socket, f)
	if err != nil {
		return
	}
	defer l.conn.Close(0)
	refusal, err := d.acceptLink(c.socket, l, offer)
	switch {
	case errors.Is(err, errEnding):
		<-d.ended
	case err != nil:
		d.log.debugf("a link process had given up: %v", err)
	case refusal != nil:
		d.log.debugf("refused a link: %s", refusal.Reason)
		l.refuse(*refusal)
	default:
		d.serveLink(l, &offer.Hello)
	}
}

var errEnding = errors.New("the workspace is ending")

// acceptLink tells the link process that its offer is taken, and attaches the link unless there is a reason not to.
func (d *Daemon) acceptLink(process io.Writer, l *link, offer linkOffer) (*wire.Refusal, error) {
	d.attaching.Lock()
	defer d.attaching.Unlock()
	if d.ending {
		return nil, errEnding
	}
	// An offer that waited while the daemon was stuck must not fence a link that is alive.
	if err := wire.WriteFrame(process, wire.Frame{Kind: wire.KindDone}); err != nil {
		return nil, err
	}
	refusal := d.refusalFor(offer.Hello)
	if refusal != nil {
		return refusal, nil
	}
	if _, owner := d.uplink.state(); offer.Proxy != owner {
		d.pipes.Close()
	}
	d.attachLink(l, offer, false)
	return nil, nil
}

func (d *Daemon) refusalFor(hello wire.Hello) *wire.Refusal {
	switch _, proxy := d.uplink.state(); {
	case hello.Daemon != "" && hello.Daemon != d.id:
		return &wire.Refusal{Reason: wire.ReasonGone}
	case hello.Daemon != "" && hello.Proxy != proxy:
		return &wire.Refusal{Reason: wire.ReasonElsewhere}
	case hello.Launch != nil && len(hello.Launch.Names) > 0 && hello.Launch.Purpose != d.lead.get().purpose:
		return &wire.Refusal{Reason: wire.ReasonRename} // this workspace started after the name was chosen
	case hello.Launch != nil && hello.Launch.Exclusive:
		return &wire.Refusal{Reason: wire.ReasonRunning}
	case d.pipes.Open() && hello.Proxy != proxy && (d.pipes.Headless || d.uplink.current() != nil):
		return &wire.Refusal{Reason: wire.ReasonFailed, Message: "the workspace's output belongs to the command that started it", Hint: "wait for that command or stop it, or choose another --name"}
	}
	return nil
}

func (d *Daemon) attachLink(l *link, offer linkOffer, created bool) {
	var kept bool
	offer.Rules, kept = keepAlerts(d.admitter.currentRules(), offer.Rules)
	if kept {
		offer.Warnings = append(offer.Warnings, "alerts still go to the [notify] host_command of your other machine; host_command = [] here ends them")
	}
	redactor := d.configure(offer.Rules, func(text string) { offer.Warnings = append(offer.Warnings, text) })
	d.log.setDebug(offer.Debug)
	d.log.debugf("attached a link of proxy %s", offer.Proxy)
	d.admitter.attach(l, offer, created, redactor)
}

// linkAttached and linkDetached are called under the uplink's lock.
func (d *Daemon) linkAttached(conn *wire.Conn) {
	d.updates.paneChanged(relay.NoSurface)
	d.pipes.Attach(conn)
}

func (d *Daemon) linkDetached(conn *wire.Conn) {
	d.journal.Detach(conn)
	d.updates.paneChanged(relay.NoSurface)
	d.agents.linkLost(conn.Silence())
	d.pipes.Detach()
}

// serveLink reads a link until it ends. With a hello, it first brings the proxy up to date.
func (d *Daemon) serveLink(l *link, hello *wire.Hello) {
	defer d.endLink(l)
	defer d.log.recoverFrom("dropped the link")
	if hello != nil {
		d.catchUp(l, *hello)
	}
	d.readLink(l)
}

func (d *Daemon) catchUp(l *link, hello wire.Hello) {
	if hello.Viewer {
		l.viewer = &shimapi.Client{TTY: "tethermux", Term: hello.Term, Cols: hello.Size.Cols, Rows: hello.Size.Rows}
	}
	d.setViewer(l, l.viewer)
	d.updates.sendAll(l.conn)
	l.conn.Send(wire.Frame{Kind: wire.KindCaughtUp})
	l.conn.Watch(wire.DeadAfter)
	if l.behind {
		go d.streamJournal(l)
	}
}

func (d *Daemon) readLink(l *link) {
	mux := wire.NewFarMux(l.conn, d.services())
	defer mux.Close()
	handlers := linkHandlers()
	for {
		f, err := l.conn.Recv()
		// A fenced link is read on, which lets it take its refusal.
		if handle := handlers[f.Kind]; err == nil && handle != nil && !l.isFenced() {
			err = handle(d, l, f)
		} else if f.Kind.IsStream() && err == nil && !l.isFenced() {
			err = mux.Handle(f)
		}
		if err != nil {
			d.log.debugf("a link ended: %v", err)
			return
		}
		l.views.attachWaiting()
	}
}

func (d *Daemon) endLink(l *link) {
	defer d.log.recoverFrom("missed the end of a link")
	l.views.closeAll()
	d.uplink.drop(l)
	l.conn.Close(0)
	d.setViewer(nil, nil)
}

// setViewer tells the shim of the viewer, if l is still the current link or, for nil, if there is still none.
func (d *Daemon) setViewer(l *link, viewer *shimapi.Client) {
	d.viewing.Lock()
	defer d.viewing.Unlock()
	if d.uplink.current() == l {
		d.tmux.SetViewer(viewer)
	}
}
