package pane

import (
	"bytes"
	"context"
	"io"
	"sync"
)

const (
	// maxTapped is how far a pipe-pane command may lag before it is cut off.
	maxTapped = 64 << 20
	// maxUnsearched is how far a search may lag before the program waits for it.
	maxUnsearched = 256 << 10
)

// tap is a queue of bytes whose writer never blocks.
type tap struct {
	mu      sync.Mutex
	changed sync.Cond
	buf     bytes.Buffer
	ended   bool
	// paces is set for a reader that never stops, and must miss nothing.
	paces bool
	// idle is set while the reader waits, and so has passed on all that it has read.
	idle bool
}

// newTap returns a tap that gets all of the later output of t.
func newTap(t *Terminal, paces bool) *tap {
	t.mu.Lock()
	defer t.mu.Unlock()
	added := &tap{paces: paces, ended: t.closed}
	added.changed.L = &added.mu
	t.taps = append(t.taps, added)
	return added
}

func (t *tap) isFullLocked() bool { return t.paces && !t.ended && t.buf.Len() > maxUnsearched }

// firstFull returns a tap that the program should wait for, or nil.
func firstFull(taps []*tap) *tap {
	for _, t := range taps {
		t.mu.Lock()
		full := t.isFullLocked()
		t.mu.Unlock()
		if full {
			return t
		}
	}
	return nil
}

func (t *tap) awaitRoom() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.isFullLocked() {
		t.changed.Wait()
	}
}

// write reports whether the tap wants more.
func (t *tap) write(data []byte) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = t.ended || t.buf.Len() > maxTapped
	if !t.ended {
		t.buf.Write(data)
	}
	t.changed.Broadcast()
	return !t.ended
}

// end lets the reader have what is queued, and then io.EOF.
func (t *tap) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	t.changed.Broadcast()
}

func (t *tap) Read(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.buf.Len() == 0 {
		if t.ended {
			return 0, io.EOF
		}
		t.idle = true
		t.changed.Broadcast()
		t.changed.Wait()
		t.idle = false
	}
	t.changed.Broadcast()
	return t.buf.Read(p)
}

func (t *tap) Close() error {
	t.end()
	return nil
}

// awaitIdle returns once the reader has passed on all that was written, or ctx ends.
func (t *tap) awaitIdle(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { t.write(nil) })()
	t.mu.Lock()
	defer t.mu.Unlock()
	for (!t.idle || t.buf.Len() > 0) && !t.ended && ctx.Err() == nil {
		t.changed.Wait()
	}
}
