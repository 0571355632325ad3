package pane

import (
	"bytes"
	"slices"
	"time"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
)

const (
	// stallTimeout is how long a view that does not read may hold a program up.
	stallTimeout = time.Second
	// maxPending bounds what waits for one view, beyond a painting.
	maxPending = 1 << 20
)

// Sink is where a view's bytes go. Neither method blocks.
type Sink interface {
	// Output gives bytes, and the mark that they reach.
	Output(data []byte, reached screen.Mark)
	// Restart says that a painting follows, whatever came before.
	Restart()
}

type chunk struct {
	data    []byte
	reached screen.Mark
}

// View is one terminal or pipe that shows a pane. The lock of the pane's Terminal guards it.
type View struct {
	sink Sink
	// lead is set if the view outlives the pane, and so wants its last output.
	lead bool
	// size is zero unless the view is a terminal.
	size   wire.Size
	credit int
	// moved is when bytes were last sent or credited.
	moved   time.Time
	pending []chunk
	// overflow counts the live bytes in pending.
	overflow int
	// behind is set while output is skipped.
	behind bool
	mark   screen.Mark
	// pipe is set if the view goes to a pipe or file. It resumes that of an earlier link, or is suspended until the next.
	pipe               *pipeOutput
	resumes, suspended bool
}

// NewView returns a view that starts as open asks.
func NewView(sink Sink, open wire.Open) *View {
	v := &View{sink: sink, lead: open.Lead, credit: open.Credit, mark: open.Since}
	if open.Pipe {
		v.pipe = &pipeOutput{}
	}
	if open.Pipe && open.Received != nil {
		v.pipe.sent = *open.Received
		v.resumes = true
	}
	return v
}

// allowance is how many bytes the view can take now.
func (v *View) allowance() int {
	if v.behind {
		return wire.MaxChunk
	}
	if v.suspended {
		return max(maxSuspended-v.overflow, 0)
	}
	return max(v.credit, 0)
}

func (v *View) send(c chunk) {
	v.credit -= len(c.data)
	v.mark = c.reached
	v.moved = time.Now()
	if v.pipe != nil {
		v.pipe.add(c.data)
	}
	v.sink.Output(c.data, c.reached)
}

// offer passes live bytes on, at most wire.MaxChunk of them.
func (v *View) offer(c chunk) {
	switch {
	case v.behind:
	case v.credit > 0:
		v.send(c)
	case v.overflow > maxPending:
		v.fallBehind()
	default:
		v.pending = append(v.pending, chunk{bytes.Clone(c.data), c.reached})
		v.overflow += len(c.data)
	}
}

func (v *View) fallBehind() {
	v.behind = true
	v.dropPending()
}

func (v *View) dropPending() {
	v.pending = nil
	v.overflow = 0
}

// grant adds credit. A view that was left behind gets a painting of the present.
func (v *View) grant(n int, s *screen.Screen) {
	v.credit += n
	v.moved = time.Now()
	if v.behind && v.credit > 0 {
		v.repaint(s)
	}
	v.flush()
}

// flush leaves either no credit or nothing pending.
func (v *View) flush() {
	for len(v.pending) > 0 && v.credit > 0 {
		v.send(v.pending[0])
		v.pending[0] = chunk{}
		v.pending = v.pending[1:]
	}
	if len(v.pending) == 0 {
		v.dropPending()
	}
}

func (v *View) repaint(s *screen.Screen) {
	v.sink.Restart()
	v.paint(s)
}

func (v *View) paint(s *screen.Screen) {
	v.behind = false
	v.dropPending()
	s.Paint(v.mark, func(data []byte, reached screen.Mark) {
		v.pending = append(v.pending, chunk{bytes.Clone(data), reached})
	})
	v.flush()
}

// finish sends a lead what it still lacks, or as much of the end of that as it may be owed.
func (v *View) finish(s *screen.Screen) {
	if !v.lead {
		return
	}
	if v.behind {
		v.repaint(s)
	}
	room := wire.Overdraft + v.credit
	first := len(v.pending)
	for _, c := range slices.Backward(v.pending) {
		room -= len(c.data)
		if room < 0 {
			break
		}
		first--
	}
	if first > 0 && v.pipe != nil {
		v.sink.Restart()
	}
	for _, c := range v.pending[first:] {
		v.send(c)
	}
	v.pending = nil
}

// Attach paints the screen for v, and passes it all later output. It reports whether the terminal is still open.
// A zero size means that the view is not a terminal.
func (t *Terminal) Attach(v *View, size wire.Size) (open bool) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	if t.closed {
		return false
	}
	open = true
	v.moved = time.Now()
	t.views = append(t.views, v)
	v.behind = true // so that the resize does not paint it too
	t.fitLocked(v, size)
	v.behind = false
	resumed := t.resumePipeLocked(v)
	if resumed {
		return open
	}
	if t.screen.Pristine() {
		v.send(chunk{nil, t.screen.Mark()}) // so that a command's piped output has nothing of ours in it
	} else {
		v.paint(t.screen)
	}
	return open
}

// Fit gives the terminal the size of a view, which need not be attached yet. A zero size changes nothing.
func (t *Terminal) Fit(v *View, size wire.Size) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	t.fitLocked(v, size)
}

func (t *Terminal) fitLocked(v *View, size wire.Size) {
	if size.Cols <= 0 || size.Rows <= 0 {
		return
	}
	v.size = size
	if i := slices.Index(t.views, v); i >= 0 {
		t.views = append(slices.Delete(t.views, i, i+1), v)
	}
	t.fitted = true
	t.resizeLocked(size.Cols, size.Rows)
}

// Detach ends a view. The terminal goes back to the latest size of those that remain.
func (t *Terminal) Detach(v *View) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	t.views = slices.DeleteFunc(t.views, func(other *View) bool { return other == v })
	t.wakeReaderLocked()
	for _, other := range slices.Backward(t.views) {
		if other.size.Cols > 0 {
			t.resizeLocked(other.size.Cols, other.size.Rows)
			return
		}
	}
}

// Painting reports whether v is still taking a painting, and has not stalled.
func (t *Terminal) Painting(v *View) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.closed && len(v.pending) > 0 && time.Since(v.moved) < stallTimeout
}

// Grant lets v be sent n more bytes.
func (t *Terminal) Grant(v *View, n int) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	if !t.closed {
		t.wakeReaderLocked()
		v.grant(n, t.screen)
	}
}

// allowanceLocked is how much may be read from the PTY now. If that is nothing, wait is
// how long until a view is left behind.
func (t *Terminal) allowanceLocked() (n int, wait time.Duration) {
	n = wire.MaxChunk
	for _, v := range t.views {
		if v.allowance() == 0 {
			if left := v.stallLimit() - time.Since(v.moved); left > 0 {
				return 0, left
			}
			v.fallBehind()
		}
		n = min(n, v.allowance())
	}
	return n, 0
}
