package daemon

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// closeTimeout is how long a link that is being closed gets to take its last frames.
const closeTimeout = 2 * time.Second

// linkOffer is what a link process says as it hands its stream to the daemon.
type linkOffer struct {
	wire.Hello
	Warnings []string `json:"warnings,omitempty"`
	// Limits are the profile's, for a new workspace.
	Limits login.Limits `json:"limits,omitzero"`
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
	conn     *wire.Conn
	verdicts chan wire.Verdict
	// fenced is closed when the link stops being the current one.
	fenced chan struct{}
	// views and viewer belong to the goroutine that reads the link. viewer is nil if near shows nothing.
	views  linkViews
	viewer *shimapi.Client
	// behind is set while a long journal is being sent; only sendBacklog clears it, under the admitter's lock.
	behind bool
}

func newLink(stream io.ReadWriteCloser) *link {
	conn := wire.NewConn(stream)
	return &link{
		conn: conn, verdicts: make(chan wire.Verdict, 1), fenced: make(chan struct{}),
		views: linkViews{conn: conn, scheduler: &scheduler{conn: conn}, byStream: map[uint32]*linkView{}},
	}
}

// takeLink returns the link whose descriptors came with a KindAdopt frame.
func takeLink(socket *wire.Socket, f wire.Frame) (*link, linkOffer, error) {
	offer, err := wire.Parse[linkOffer](f)
	if err != nil {
		return nil, offer, err
	}
	in, out, err := socket.TakePair()
	if err != nil {
		return nil, offer, err
	}
	rawio.GrowPipe(in)
	rawio.GrowPipe(out)
	stream := stdio{in: wire.Pollable(in, "link"), out: wire.Pollable(out, "link"), owner: socket}
	stream.raw, _ = stream.in.SyscallConn() // it is open
	return newLink(stream), offer, nil
}

func (l *link) refuse(refusal wire.Refusal) {
	l.conn.Send(wire.Message(wire.KindRefusal, 0, refusal))
	l.conn.Close(closeTimeout)
}

func (l *link) isFenced() bool { return syncutil.IsClosed(l.fenced) }
