package wire

import (
	"bufio"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"tethermux/internal/shared/rawio"
)

const (
	// Heartbeat is how often the proxy pings. It is below the 3 s for which
	// a daemon waits on a silent link, so that a live link is never that silent.
	Heartbeat = 2 * time.Second
	// DeadAfter is the silence after which either side gives a link up.
	DeadAfter = 8 * time.Second

	// MaxChunk is the most pane bytes in one frame.
	MaxChunk = 64 << 10
	// MaxClipboard is the most text in a KindClipboard frame, and more than terminals accept.
	MaxClipboard = 1 << 20
	// maxIdleBuffer is the largest buffer that an idle connection holds on to.
	maxIdleBuffer = 2 * MaxChunk
)

var (
	// ErrSilent means that nothing came for too long.
	ErrSilent = errors.New("the other side went silent")
	// ErrBacklog means that the peer stopped reading.
	ErrBacklog = errors.New("the other side stopped reading")
)

// Conn sends frames without ever blocking, so it may be used under a lock.
// One goroutine at a time may call Recv.
type Conn struct {
	stream   io.ReadWriteCloser
	direct   syscall.RawConn // set if writes can be tried without blocking
	reader   *bufio.Reader
	scratch  []byte
	opened   time.Time
	lastRead atomic.Int64 // time of the last read, since opened
	done     chan struct{}

	mu       sync.Mutex
	taken    sync.Cond // the queue has gone to the writer, or been dropped
	queue    []byte
	spare    []byte
	limit    int
	writing  chan struct{} // set while a goroutine drains the queue, and closed after
	watchdog *time.Timer
	err      error
	// gauge and compress are set by StartFlow, and deflater while it is in use.
	gauge    *gauge
	compress bool
	deflater *deflater
	// gathering is set while a timer runs to send the queue.
	gathering bool
}

// NewConn takes over stream. If that is a syscall.Conn, its descriptor must not block.
func NewConn(stream io.ReadWriteCloser) *Conn {
	c := &Conn{stream: stream, opened: time.Now(), done: make(chan struct{})}
	if sc, ok := stream.(syscall.Conn); ok {
		c.direct, _ = sc.SyscallConn() // without it, every write takes the queue
	}
	c.taken.L = &c.mu
	c.reader = bufio.NewReader(timedReader{c})
	return c
}

type timedReader struct{ *Conn } // notes the time of each read

func (h timedReader) Read(p []byte) (int, error) {
	n, err := h.stream.Read(p)
	if n > 0 {
		h.lastRead.Store(int64(time.Since(h.opened)))
	}
	return n, err
}

// Silence is how long ago the last byte came.
func (c *Conn) Silence() time.Duration {
	return time.Since(c.opened) - time.Duration(c.lastRead.Load())
}

// LimitBacklog makes the connection fail once more than n bytes wait to be sent.
func (c *Conn) LimitBacklog(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = n
}

// Busy reports whether frames are still waiting to be sent.
func (c *Conn) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writing != nil
}

// Watch makes the connection fail with ErrSilent once nothing has come for timeout.
func (c *Conn) Watch(timeout time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchdog != nil {
		c.watchdog.Stop()
	}
	switch left := timeout - c.Silence(); {
	case c.err != nil:
	case left <= 0:
		c.failLocked(ErrSilent)
	default:
		c.watchdog = time.AfterFunc(left, func() { c.Watch(timeout) })
	}
}

// Recv returns the next frame, whose payload is valid until the next call.
func (c *Conn) Recv() (Frame, error) {
	f, err := ReadFrame(c.reader, c.scratch)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.err != nil {
			err = c.err
		}
		return Frame{}, err
	}
	if size := cap(f.Payload); size > cap(c.scratch) && size <= maxIdleBuffer {
		c.scratch = f.Payload
	}
	return f, nil
}

// Send queues frames. After a failure they are dropped, and Recv tells why.
func (c *Conn) Send(frames ...Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range frames {
		start := len(c.queue)
		c.queue = f.Append(c.queue)
		c.finishFrameLocked(start)
	}
	c.pushLocked()
}

// SendNumber queues a frame whose payload is n and then rest.
func (c *Conn) SendNumber(kind Kind, stream uint32, n uint64, rest []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	start := len(c.queue)
	c.queue = appendNumber(c.queue, kind, stream, n, rest)
	c.finishFrameLocked(start)
	c.pushLocked()
}

// awaitShortQueue blocks while a frame that is sent now would have much to wait behind.
func (c *Conn) awaitShortQueue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queue) > maxStreamFrame && c.err == nil {
		c.taken.Wait()
	}
}

func (c *Conn) pushLocked() {
	if c.limit > 0 && len(c.queue) > c.limit {
		c.failLocked(ErrBacklog)
	}
	if c.err != nil {
		c.queue = nil
		return
	}
	if c.writing != nil {
		return
	}
	n := rawio.TryWrite(c.direct, c.queue)
	if n == len(c.queue) {
		c.queue = reusable(c.queue)
		return
	}
	c.queue = slices.Delete(c.queue, 0, n)
	c.writing = make(chan struct{})
	go c.drain()
}

func reusable(buf []byte) []byte {
	if cap(buf) > 4*maxIdleBuffer {
		return nil
	}
	return buf[:0]
}

func (c *Conn) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queue) > 0 && c.err == nil {
		batch := c.queue
		c.queue = c.spare
		c.spare = nil
		c.taken.Broadcast()
		c.mu.Unlock()
		_, err := c.stream.Write(batch)
		c.mu.Lock()
		if err != nil {
			// The reader still gets what the peer sent before it went, and then finds the end itself.
			c.queue = nil
		}
		c.spare = reusable(batch)
	}
	c.taken.Broadcast()
	close(c.writing)
	c.writing = nil
}

func (c *Conn) failLocked(err error) {
	if c.err != nil {
		return
	}
	c.err = err
	c.taken.Broadcast()
	if c.watchdog != nil {
		c.watchdog.Stop()
	}
	go func() { // closing may wait for a child process
		_ = c.stream.Close()
		close(c.done)
	}()
}

// Fail ends the connection at once, without waiting; Recv returns err.
func (c *Conn) Fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failLocked(err)
}

// Close ends the connection after sending what is queued, for which it waits at most timeout.
func (c *Conn) Close(timeout time.Duration) {
	c.pushGathered()
	c.mu.Lock()
	writing := c.writing
	c.mu.Unlock()
	if writing != nil {
		timer := time.NewTimer(timeout)
		defer timer.Stop()
		select {
		case <-writing:
		case <-timer.C:
		}
	}
	c.Fail(net.ErrClosed)
	<-c.done
}
