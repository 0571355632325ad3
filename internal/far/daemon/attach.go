package daemon

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/far/connect"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/far/view"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// stdio is a connection to near: the descriptors that sshd, or another pipe, gave the link process.
type stdio struct {
	// replay is read first. So many bytes of in are then skipped, since replay has stood for them.
	replay  []byte
	skip    int64
	in, out *os.File
	raw     syscall.RawConn // of in
}

func (s *stdio) Read(p []byte) (int, error) {
	if len(s.replay) > 0 {
		n := copy(p, s.replay)
		s.replay = s.replay[n:]
		return n, nil
	}
	if s.skip > 0 {
		if _, err := io.CopyN(io.Discard, s.in, s.skip); err != nil {
			return 0, err
		}
		s.skip = 0
	}
	return rawio.Read(s.raw, p)
}

func (s *stdio) Write(p []byte) (int, error)           { return s.out.Write(p) }
func (s *stdio) SyscallConn() (syscall.RawConn, error) { return s.out.SyscallConn() }
func (s *stdio) Close() error                          { return errors.Join(s.in.Close(), s.out.Close()) }

// connections takes the connections that link processes offer, and lets one at a time be the workspace's link.
type connections struct {
	daemon   *Daemon
	aheadKey wire.AheadKey
	// attaching lets one link at a time be attached, and guards ending.
	attaching sync.Mutex
	ending    bool
	// viewing orders the calls that tell the shim of viewers coming and going.
	viewing sync.Mutex
}

// takeOver completes a connect.Adopt call's offer, and returns the connection that came with it.
func (c *connections) takeOver(call *link.Stream, socket *sock.Receiver, offer connect.Offer) (*link.Conn, error) {
	link.Post(call, link.Empty{})
	if _, err := link.Receive[link.Empty](call); err != nil {
		return nil, err
	}
	in, out, err := socket.TakePair()
	if err != nil {
		return nil, err
	}
	rawio.GrowPipe(in)
	rawio.GrowPipe(out)
	transport := &stdio{replay: offer.Call, skip: offer.Unread, in: sock.Pollable(in, "link"), out: sock.Pollable(out, "link")}
	transport.raw, _ = transport.in.SyscallConn() // It is open.
	attaches := offer.Hello != nil
	return link.New(transport, link.Options{Accepted: true, Paced: attaches, Compress: attaches, Panicked: c.daemon.log.panicked}), nil
}

// adopt serves the connection that a link process offers, until that ends.
func (c *connections) adopt(call *link.Stream, socket *sock.Receiver, offer connect.Offer) error {
	d := c.daemon
	c.attaching.Lock()
	err := c.refusalOf(offer)
	c.attaching.Unlock()
	if errors.Is(err, wire.Ending) {
		<-d.ended // The link process then finds the journal, and no daemon.
	}
	if err != nil {
		return err
	}
	if offer.Ahead != "" {
		frames, opened := c.aheadKey.Open(offer.Ahead)
		if !opened {
			return errors.New("the first frames were sealed for another daemon")
		}
		offer.Call = frames
		offer.Unread += int64(len(frames))
	}
	conn, err := c.takeOver(call, socket, offer)
	if err != nil {
		return err
	}
	defer conn.Close(0)
	if offer.Hello == nil {
		conn.Handle(append(commands{d}.handlers(), wire.Join.Handle(func(*link.Stream, wire.Target) (link.Empty, error) { return link.Empty{}, nil }))...)
		conn.KeepAlive(wire.Heartbeat) // A connection that has died is found only by writing to it.
		return conn.Serve()
	}
	s, err := c.attach(conn, offer)
	if err != nil { // Things have changed since the check above.
		conn.Handle(wire.Attach.Handle(func(*link.Stream, wire.Hello) (wire.Exit, error) { return wire.Exit{}, err }))
		conn.LimitSilence(wire.DeadAfter)
		return conn.Serve()
	}
	s.serve()
	return nil
}

// refusalOf returns why an offer is not taken, or nil. The caller holds attaching.
func (c *connections) refusalOf(offer connect.Offer) error {
	d := c.daemon
	hello := offer.Hello
	switch current, proxy := d.uplink.state(); {
	case c.ending:
		return wire.Ending
	case hello == nil:
		return c.checkTarget(offer.Target)
	case hello.Daemon != "" && hello.Daemon != d.id:
		return wire.Gone
	case hello.Daemon != "" && hello.Proxy != proxy:
		return wire.Elsewhere
	case hello.Launch != nil && len(hello.Launch.Names) > 0 && hello.Launch.Purpose != d.lead.get().purpose:
		return wire.Misnamed.Because(errors.New("")) // This workspace started after the name was chosen.
	case hello.Launch != nil && hello.Launch.Exclusive:
		return wire.Running
	case d.pipes.Open() && hello.Proxy != proxy && (d.pipes.Headless || current != nil):
		return fault.New("wait for that command or stop it, or choose another --name", "the workspace's output belongs to the command that started it")
	}
	return nil
}

// checkTarget keeps a command from a workspace that has only taken the name of the one that it was meant for.
func (c *connections) checkTarget(target wire.Target) error {
	d := c.daemon
	if target.Daemon == "" || target.Daemon == d.id {
		return nil
	}
	return wire.Replaced.Because(fault.New("`tethermux attach "+d.name+"` shows the one that runs now",
		"the %s that was known here has ended, and another of that name runs now; it was left alone", d.name))
}

// attach makes a connection the workspace's link, in place of any other. An offer with a Lead is the one that started the workspace.
func (c *connections) attach(conn *link.Conn, offer connect.Offer) (*session, error) {
	d := c.daemon
	c.attaching.Lock()
	defer c.attaching.Unlock()
	hello, created := offer.Hello, offer.Lead != nil
	old, owner := d.uplink.state()
	if !created {
		if err := c.refusalOf(offer); err != nil {
			return nil, err
		}
		if hello.Proxy != owner {
			d.pipes.Close()
		}
	}
	d.log.setDebug(hello.Debug)
	d.memory.change(func(s *settings) { s.Proxy, s.Debug = hello.Proxy, hello.Debug })
	d.log.debugf("attached a link of proxy %s", hello.Proxy)
	if keys := replacedKeys(d.admitter.Rules(), hello.Rules); len(keys) > 0 {
		offer.Warnings = append(offer.Warnings, "this machine's [policy] replaces that of your other machine, which differs in "+strings.Join(keys, ", "))
	}
	_, keptAlerts := d.configure(hello.Rules)
	if keptAlerts {
		offer.Warnings = append(offer.Warnings, "alerts still go to the [notify] host_command of your other machine; host_command = [] here ends them")
	}

	s := &session{
		daemon: d, conn: conn, proxy: hello.Proxy, told: make(chan struct{}),
		updateDue: make(chan struct{}, 1), exit: make(chan wire.Exit, 1), copies: make(chan wire.Clipboard, 1),
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.views = view.NewSet(s.ctx, conn, d.panes)
	if hello.Viewer {
		s.viewer = &shimapi.Client{TTY: "tethermux", Term: hello.Term, Cols: hello.Size.Cols, Rows: hello.Size.Rows}
	}
	s.feed, s.welcome = d.admitter.Attach(conn, hello.Proxy)
	s.welcome.Created, s.welcome.Restarted = created, offer.Restarted
	s.welcome.Warnings = offer.Warnings
	s.welcome.Now = time.Now().Unix()
	s.welcome.AheadKey = c.aheadKey.Public()
	d.uplink.set(s)
	switch {
	case old == nil:
	case old.proxy == hello.Proxy: // The hello of a link that the proxy has given up can come last. It then has to dial again, and not to leave.
		old.conn.Fail(net.ErrClosed)
		old.cancel(old.conn.Err())
	default:
		old.cancel(wire.Elsewhere)
		time.AfterFunc(wire.CloseTimeout, func() { old.conn.Fail(net.ErrClosed) }) // Until then it is read, so that it can take its refusal.
	}
	d.pipes.Attach()
	d.alerts.proxyAttached(hello.Proxy == owner)
	d.updates.resend(s)
	return s, nil
}

// detach follows the end of a session's link.
func (c *connections) detach(s *session) {
	d := c.daemon
	defer d.log.recoverFrom("missed the end of a link")
	s.cancel(s.conn.Err())
	s.feed.Detach()
	d.startReading()
	c.attaching.Lock()
	if d.uplink.current() == s {
		d.uplink.set(nil)
		d.pipes.Detach()
		d.updates.paneChanged(relay.NoSurface)
	}
	c.attaching.Unlock()
	c.setViewer(nil, nil)
}

// setViewer tells the shim of the viewer, if s is still the current session or, for nil, if there is still none.
func (c *connections) setViewer(s *session, viewer *shimapi.Client) {
	d := c.daemon
	c.viewing.Lock()
	defer c.viewing.Unlock()
	if d.uplink.current() == s {
		d.tmux.SetViewer(viewer)
	}
}
