package daemon

import (
	"context"
	"io"
	"sync"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// flushDelay lets a quick command's output and exit code go in one write.
const flushDelay = 20 * time.Millisecond

// caller is the connection of one run of `tmux` or `tethermux-host call`, or a side connection.
type caller struct {
	conn   io.Writer
	frames io.Reader

	// stdin, sizes and approvals carry what the client sends after its first frame.
	stdin     chan []byte
	sizes     chan wire.Size
	approvals chan wire.Approval
	// gone ends when the client does.
	gone     context.Context
	cancel   context.CancelFunc
	askStdin sync.Once
	unread   []byte
	atEnd    bool

	mu    sync.Mutex
	out   []byte
	timer *time.Timer
}

func newCaller(conn io.Writer, frames io.Reader) *caller {
	c := &caller{conn: conn, frames: frames, stdin: make(chan []byte), sizes: make(chan wire.Size, 1), approvals: make(chan wire.Approval, 1)}
	c.gone, c.cancel = context.WithCancel(context.Background())
	go c.listen()
	return c
}

func (c *caller) listen() {
	defer c.cancel()
	for {
		f, err := wire.ReadFrame(c.frames, nil)
		if err != nil {
			return
		}
		switch f.Kind {
		case wire.KindStdin:
			select {
			case c.stdin <- f.Payload:
			case <-c.gone.Done():
			}
		case wire.KindApproval:
			approval, _ := wire.Parse[wire.Approval](f) // an empty one refuses
			syncutil.TrySend(c.approvals, approval)     // nothing asks for a second one
		case wire.KindResize:
			size, _ := wire.Parse[wire.Size](f)
			if size.Cols <= 0 || size.Rows <= 0 {
				continue // the client has lost its terminal
			}
			syncutil.SendLatest(c.sizes, size)
		}
	}
}

// wantStdin has the client start to send its stdin. Most commands never ask, and leave it for the next program.
func (c *caller) wantStdin() {
	c.askStdin.Do(func() { _ = c.send(wire.Frame{Kind: wire.KindStdin}, true) })
}

// Read reads the client's stdin.
func (c *caller) Read(p []byte) (int, error) {
	c.wantStdin()
	if len(c.unread) == 0 && !c.atEnd {
		select {
		case c.unread = <-c.stdin:
			c.atEnd = len(c.unread) == 0
		case <-c.gone.Done():
			return 0, io.ErrUnexpectedEOF
		}
	}
	if c.atEnd {
		return 0, io.EOF
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *caller) send(f wire.Frame, now bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out = f.Append(c.out)
	if now || len(c.out) >= wire.MaxChunk {
		return c.flushLocked()
	}
	if c.timer == nil {
		c.timer = time.AfterFunc(flushDelay, c.flush)
	}
	return nil
}

func (c *caller) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.flushLocked() // the next write fails too
}

func (c *caller) flushLocked() error {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
	_, err := c.conn.Write(c.out)
	c.out = c.out[:0]
	return err
}

func (c *caller) finish(code int) {
	last := wire.Frame{Kind: wire.KindReturn, Stream: uint32(code)}
	if code == shimapi.HandOver {
		last = wire.Frame{Kind: wire.KindHandOver}
	}
	_ = c.send(last, true) // the client may have left
	c.cancel()
}

func (c *caller) stream(kind wire.Kind) io.Writer { return callerStream{c, kind} }

type callerStream struct {
	caller *caller
	kind   wire.Kind
}

func (s callerStream) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		piece := p[n:min(n+wire.MaxChunk, len(p))]
		err = s.caller.send(wire.Frame{Kind: s.kind, Payload: piece}, false)
		if err == nil {
			n += len(piece)
		}
	}
	return n, err
}

func (c *caller) progress(p wire.Progress) error {
	return c.send(wire.Message(wire.KindProgress, 0, p), true)
}
