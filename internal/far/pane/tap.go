package pane

import (
	"bytes"
	"context"
	"io"
	"sync"
)

// maxTapped is how far a pipe-pane command may lag before it is cut off.
const maxTapped = 64 << 20

// tap is a queue of bytes whose writer never blocks.
type tap struct {
	mu      sync.Mutex
	changed sync.Cond
	buf     bytes.Buffer
	ended   bool
	// idle is set while the reader waits, and so has passed on all that it has read.
	idle bool
}

func newTap() *tap {
	t := &tap{}
	t.changed.L = &t.mu
	return t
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
