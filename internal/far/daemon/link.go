package daemon

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
)

// farewell is how long a link that is being closed gets to take its last frames.
const farewell = 2 * time.Second

// adoption is what a link process says as it hands its stream to the daemon.
type adoption struct {
	wire.Hello
	Warnings []string `json:"warnings,omitempty"`
}

// stdio is the stream of a link: the descriptors that sshd, or another pipe, gave the link process.
type stdio struct {
	in, out *os.File
	raw     syscall.RawConn // of in
	// owner is the socket to that process, which exits when it is closed.
	owner io.Closer
}

func (s stdio) Read(p []byte) (int, error)            { return rawio.Read(s.raw, p) }
func (s stdio) Write(p []byte) (int, error)           { return s.out.Write(p) }
func (s stdio) SyscallConn() (syscall.RawConn, error) { return s.out.SyscallConn() }
func (s stdio) Close() error                          { return errors.Join(s.in.Close(), s.out.Close(), s.owner.Close()) }

// link is one connection to a proxy.
type link struct {
	daemon   *daemon
	conn     *wire.Conn
	verdicts chan wire.Verdict
	// gone is closed when the link stops being the current one.
	gone chan struct{}
	// The rest belongs to the goroutine that reads the link. Views in held wait for the lead's painting.
	views map[uint32]*linkView
	lead  *linkView
	held  []*linkView
}

// takeLink reads the stream that comes with a KindAdopt frame.
func (d *daemon) takeLink(socket *wire.Socket, f wire.Frame) (*link, adoption, error) {
	in, out, err := socket.TakePair()
	if err != nil {
		return nil, adoption{}, err
	}
	stream := stdio{in: wire.Pollable(in, "link"), out: wire.Pollable(out, "link"), owner: socket}
	stream.raw, _ = stream.in.SyscallConn() // it is open
	hello, err := wire.Parse[adoption](f)
	if err != nil {
		return nil, hello, errors.Join(err, stream.Close())
	}
	return &link{
		daemon: d, conn: wire.NewConn(stream),
		verdicts: make(chan wire.Verdict, 1), gone: make(chan struct{}), views: map[uint32]*linkView{},
	}, hello, nil
}

// adopt serves the link that a link process offers. If the workspace is ending,
// it says nothing, and that process tries again.
func (d *daemon) adopt(socket *wire.Socket, f wire.Frame) {
	l, hello, err := d.takeLink(socket, f)
	if err != nil {
		return
	}
	d.mu.Lock()
	if d.ending {
		d.mu.Unlock()
		<-d.ended
		l.conn.Close(0)
		return
	}
	_ = wire.WriteFrame(socket, wire.Frame{Kind: wire.KindDone}) // if that process is gone, so is the link
	refusal := d.objection(hello.Hello)
	if refusal == nil {
		d.attach(l, hello, false)
	}
	d.mu.Unlock()
	if refusal != nil {
		l.refuse(*refusal)
		return
	}
	l.begin(hello.Hello)
	l.serve()
}

func (l *link) refuse(refusal wire.Refusal) {
	l.conn.Send(wire.Message(wire.KindRefusal, 0, refusal))
	l.conn.Close(farewell)
}

func (d *daemon) objection(hello wire.Hello) *wire.Refusal {
	switch {
	case hello.Daemon != "" && hello.Daemon != d.id:
		return &wire.Refusal{Reason: wire.ReasonGone}
	case hello.Daemon != "" && hello.Proxy != d.proxy:
		return &wire.Refusal{Reason: wire.ReasonElsewhere}
	case hello.Launch != nil && hello.Launch.Exclusive:
		return &wire.Refusal{Reason: wire.ReasonRunning}
	case d.headless != nil && hello.Proxy != d.proxy:
		return &wire.Refusal{Reason: wire.ReasonFailed, Message: "the workspace is headless, and belongs to the command that started it", Hint: "choose another --name"}
	}
	return nil
}

// attach makes l the current link, fences the one before, and sends what is still to be recorded.
func (d *daemon) attach(l *link, hello adoption, created bool) {
	if old := d.link; old != nil {
		close(old.gone)
		if hello.Proxy == d.proxy {
			old.conn.Fail(net.ErrClosed)
		} else {
			go old.refuse(wire.Refusal{Reason: wire.ReasonElsewhere})
		}
	}
	d.link, d.proxy, d.rules = l, hello.Proxy, hello.Rules
	d.links++
	var err error
	if d.journal.redactor, err = redact.New(hello.Rules.Redact); err != nil {
		hello.Warnings = append(hello.Warnings, "the host's journal is redacted without your [audit] patterns: "+err.Error())
	}
	welcome := d.welcome()
	welcome.Created, welcome.Warnings = created, hello.Warnings
	frames := []wire.Frame{wire.Message(wire.KindWelcome, 0, welcome)}
	d.journal.load()
	for _, e := range d.journal.memory {
		frames = append(frames, e.Frame())
	}
	l.conn.Send(frames...)
	if d.headless != nil {
		d.headless.attach(l.conn)
	}
}

// begin brings the proxy up to date.
func (l *link) begin(hello wire.Hello) {
	d := l.daemon
	var client *shimapi.Client
	if hello.Viewer {
		client = &shimapi.Client{TTY: "tethermux", Term: hello.Term, Cols: hello.Size.Cols, Rows: hello.Size.Rows}
	}
	d.viewing.Lock()
	if d.currentLink() == l {
		d.tmux.SetViewer(client)
	}
	d.viewing.Unlock()
	d.updates.sendAll(l)
	l.conn.Send(wire.Frame{Kind: wire.KindCaughtUp})
	l.conn.Watch(wire.DeadAfter)
}

// serve reads the link until it ends.
func (l *link) serve() {
	d := l.daemon
	for {
		f, err := l.conn.Recv()
		if err != nil {
			break
		}
		select {
		case <-l.gone: // fenced; reading on lets it take its refusal
			continue
		default:
		}
		if l.handle(f) != nil {
			break
		}
		l.release()
	}
	for stream := range l.views {
		l.shut(stream)
	}
	d.mu.Lock()
	d.dropLocked(l)
	d.mu.Unlock()
	l.conn.Close(0)
	d.viewing.Lock()
	defer d.viewing.Unlock()
	if d.currentLink() == nil {
		d.tmux.SetViewer(nil)
	}
}

// dropLocked gives a link up, if it is the current one.
func (d *daemon) dropLocked(l *link) {
	if d.link != l {
		return
	}
	d.link = nil
	close(l.gone)
	l.conn.Fail(net.ErrClosed)
	_ = d.journal.store() // on failure they stay in memory, and the next change is refused
	if d.headless != nil {
		d.headless.detach()
	}
	d.changed.Broadcast()
}

func (l *link) handle(f wire.Frame) (err error) {
	d := l.daemon
	switch f.Kind {
	case wire.KindPing:
		l.conn.Send(wire.Frame{Kind: wire.KindPong, Payload: f.Payload})
	case wire.KindVerdict:
		var verdict wire.Verdict
		if verdict, err = wire.Parse[wire.Verdict](f); err == nil {
			select {
			case l.verdicts <- verdict:
			default: // nothing asked for a second one
			}
		}
	case wire.KindAck:
		var number uint64
		number, _, err = f.Number()
		d.mu.Lock()
		d.acknowledge(number)
		d.mu.Unlock()
	case wire.KindQuarantine:
		d.mu.Lock()
		if s := d.surfaces[f.Surface()]; s != nil {
			s.quarantined = true
		}
		d.mu.Unlock()
	case wire.KindTraits:
		var traits screen.Traits
		if traits, err = wire.Parse[screen.Traits](f); err == nil {
			d.setTraits(traits)
		}
	case wire.KindKill:
		var kill wire.Kill
		if kill, err = wire.Parse[wire.Kill](f); err == nil {
			// It may queue behind a call that waits for a verdict from this very link.
			go func() { l.conn.Send(wire.Frame{Kind: wire.KindDone, Stream: f.Stream, Payload: []byte(d.kill(kill))}) }()
		}
	case wire.KindStatus:
		go func() { l.conn.Send(wire.Message(wire.KindStatus, f.Stream, d.status())) }()
	case wire.KindPipeData, wire.KindPipeAck, wire.KindStop:
		if d.headless != nil {
			err = d.headless.handle(f)
		}
	default:
		err = l.handleView(f)
	}
	return err
}
