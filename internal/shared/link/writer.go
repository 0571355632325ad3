package link

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/syncutil"
)

const (
	// fullSize is how much may wait for the transport before the streams do.
	fullSize = 2 * MaxChunk
	// maxUnwritten can be reached only by the frames that take no turn, sent to a peer that does not read.
	maxUnwritten = 4 << 20
)

// TryWriter is a transport that can be written to without blocking, which spares a key the change of goroutine.
// A syscall.Conn is written to in that way too, so its descriptor must not block.
type TryWriter interface {
	// TryWrite writes as much as the transport takes at once. It leaves errors for Write to find.
	TryWrite(p []byte) (n int)
}

// writer puts frames on the transport, and never blocks. The connection's lock guards it.
type writer struct {
	conn       *Conn
	tryWrite   func(p []byte) int
	buf, spare []byte
	// busy is set while a goroutine writes.
	busy     bool
	idle     sync.Cond
	gather   *time.Timer
	deflater *deflater
}

func (w *writer) init(c *Conn) {
	w.conn = c
	w.idle.L = &c.mu
	var raw syscall.RawConn
	if conn, ok := c.transport.(syscall.Conn); ok {
		raw, _ = conn.SyscallConn() // Without it, nothing is written at once.
	}
	w.tryWrite = func(p []byte) int { return rawio.TryWrite(raw, p) }
	if direct, ok := c.transport.(TryWriter); ok {
		w.tryWrite = direct.TryWrite
	}
}

func (w *writer) size() int { return len(w.buf) }

func (w *writer) full() bool { return len(w.buf) >= fullSize }

func (w *writer) add(f frame) {
	if len(w.buf) > maxUnwritten {
		w.conn.failLocked(ErrBacklog)
		return
	}
	w.buf = f.append(w.buf)
}

// addCompressed compresses a frame if that is wanted and worth it, and returns the bytes that it takes.
func (w *writer) addCompressed(f frame, compress bool) int {
	before := len(w.buf)
	if compress && len(f.payload) >= minDeflated && len(f.payload) <= maxDeflated {
		if w.deflater == nil {
			w.deflater = newDeflater()
			w.add(frame{kind: kindDeflated})
		}
		f = w.deflater.wrap(f)
	}
	w.add(f)
	return len(w.buf) - before
}

func (w *writer) flushAfter(delay time.Duration) {
	if w.gather == nil && len(w.buf) > 0 {
		w.gather = time.AfterFunc(delay, w.conn.Flush)
	}
}

func (w *writer) flush() {
	if w.gather != nil {
		w.gather.Stop()
		w.gather = nil
	}
	if w.conn.ctx.Err() != nil {
		w.buf = nil
	}
	if w.busy || len(w.buf) == 0 {
		return
	}
	w.buf = slices.Delete(w.buf, 0, w.tryWrite(w.buf))
	if len(w.buf) > 0 {
		w.busy = true
		go w.drain()
	}
}

func (w *writer) drain() {
	c := w.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(w.buf) > 0 && c.ctx.Err() == nil {
		batch := w.buf
		w.buf = w.spare[:0]
		c.sender.schedule(false)
		c.mu.Unlock()
		// After a failure the reader still gets what the other side sent before it went, and then finds the end itself.
		_, _ = c.transport.Write(batch)
		c.mu.Lock()
		w.spare = batch
	}
	w.busy = false
	w.idle.Broadcast()
}

func (w *writer) awaitIdle(timeout time.Duration) {
	w.flush()
	if w.busy {
		syncutil.WaitFor(&w.idle, timeout, func() bool { return !w.busy || w.conn.ctx.Err() != nil })
	}
}
