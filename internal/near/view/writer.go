package view

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/syncutil"
)

const (
	// maxUnwritten is far above what credit allows, and stops a host that has views opened again and again.
	maxUnwritten = 32 << 20
	// pipeChunk keeps credit flowing while a pipe is read slowly.
	pipeChunk = 8 << 10
	// keptQueue is the largest buffer that an idle view holds on to.
	keptQueue = 256 << 10
	// releaseTimeout is how long a terminal that takes nothing may delay Release.
	releaseTimeout = 2 * time.Second
)

// writer queues bytes for a terminal, so that nothing else waits for it. Its methods need changed.L held.
type writer struct {
	to      end
	changed *sync.Cond
	// wrote is told of progress, with the lock held. lost is called without it, and reportPanic is deferred.
	wrote       func(n, unwritten int)
	lost        func()
	reportPanic func()

	// queue may be appended to, if flush follows.
	queue     []byte
	unwritten int
	writing   bool
	broken    bool
	drawn     drawn
}

func (w *writer) write(data []byte) {
	if len(data) > 0 {
		w.queue = append(w.queue, data...)
		w.flush(len(data))
	}
}

// flush writes the queue, to which so many bytes were added. What the terminal takes at once needs no other goroutine.
func (w *writer) flush(added int) {
	w.unwritten += added
	w.drawn.add(w.queue[len(w.queue)-added:])
	switch {
	case w.broken:
		w.queue, w.unwritten = w.queue[:0], 0
	case w.writing || len(w.queue) == 0:
		w.count(0)
	default:
		n := rawio.TryWrite(w.to.raw, w.queue)
		w.count(n)
		if batch := w.queue; n < len(batch) {
			w.queue = nil
			w.writing = true
			go w.drain(batch, n)
		}
		w.queue = w.queue[:0]
	}
}

func (w *writer) count(n int) {
	w.unwritten -= n
	w.wrote(n, w.unwritten)
}

// drain writes a batch from an offset on, and then whatever has been queued meanwhile. It takes the lock itself.
func (w *writer) drain(batch []byte, at int) {
	defer w.reportPanic()
	var err error
	for batch != nil {
		var n int
		n, err = w.to.writeSome(batch[at:])
		batch, at = w.advance(batch, at, n, err)
	}
	if err != nil && !errors.Is(err, os.ErrClosed) {
		w.lost()
	}
}

// advance notes for drain that n more bytes were written, and returns what to write next, or nil.
func (w *writer) advance(batch []byte, at, n int, err error) ([]byte, int) {
	w.changed.L.Lock()
	defer w.changed.L.Unlock()
	defer w.changed.Broadcast()
	w.count(n)
	switch {
	case err != nil:
		w.broken = true
	case at+n < len(batch):
		return batch, at + n
	case len(w.queue) > 0:
		batch, w.queue = w.queue, batch[:0]
		return batch, 0
	}
	w.writing = false
	if cap(w.queue) > keptQueue {
		w.queue = nil
	}
	return nil, 0
}

// awaitWritten returns when the terminal has everything, or has stopped taking any.
func (w *writer) awaitWritten() {
	for before := -1; w.writing && w.unwritten != before; {
		before = w.unwritten
		syncutil.WaitFor(w.changed, releaseTimeout, func() bool { return !w.writing })
	}
}

// writeSome waits until it can write at least a byte.
func (e end) writeSome(p []byte) (n int, err error) {
	if e.raw == nil {
		return e.file.Write(p[:min(len(p), pipeChunk)])
	}
	if closed := e.raw.Write(func(fd uintptr) bool {
		n, err = syscall.Write(int(fd), p)
		return !errors.Is(err, syscall.EAGAIN)
	}); closed != nil {
		return 0, os.ErrClosed
	}
	if errors.Is(err, syscall.EINTR) {
		err = nil
	}
	return max(n, 0), err
}
