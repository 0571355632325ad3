package daemon

import (
	"bytes"
	"slices"
	"time"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
)

const (
	// patience is how long a viewer that does not read may hold a program up.
	patience = time.Second
	// maxPending bounds what waits for one viewer, beyond a painting.
	maxPending = 1 << 20
)

// sink is where a view's bytes go. Neither method blocks.
type sink interface {
	output(data []byte, reached screen.Mark)
	// restart says that a painting follows, whatever came before.
	restart()
}

type chunk struct {
	data    []byte
	reached screen.Mark
}

// view is one viewer of a terminal, whose lock guards it.
type view struct {
	sink sink
	// lead is set if the viewer outlives the pane, and so wants its last words.
	lead bool
	// sized is set if the viewer is a terminal.
	sized  bool
	credit int
	// moved is when bytes were last sent or credited.
	moved   time.Time
	pending []chunk
	// overflow counts the live bytes in pending.
	overflow int
	// behind is set while output is skipped.
	behind bool
	mark   screen.Mark
}

// allowance is how many bytes the view can take now.
func (v *view) allowance() int {
	if v.behind {
		return wire.MaxChunk
	}
	return max(v.credit, 0)
}

func (v *view) send(c chunk) {
	v.credit -= len(c.data)
	v.mark, v.moved = c.reached, time.Now()
	v.sink.output(c.data, c.reached)
}

// offer passes live bytes on, at most wire.MaxChunk of them.
func (v *view) offer(c chunk) {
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

func (v *view) fallBehind() { v.behind, v.pending, v.overflow = true, nil, 0 }

// grant adds credit. A viewer that was left behind gets a painting of the present.
func (v *view) grant(n int, s *screen.Screen) {
	v.credit, v.moved = v.credit+n, time.Now()
	if v.behind && v.credit > 0 {
		v.repaint(s)
	}
	v.flush()
}

// flush leaves either no credit or nothing pending.
func (v *view) flush() {
	for len(v.pending) > 0 && v.credit > 0 {
		v.send(v.pending[0])
		v.pending[0] = chunk{}
		v.pending = v.pending[1:]
	}
	if len(v.pending) == 0 {
		v.pending, v.overflow = nil, 0
	}
}

func (v *view) repaint(s *screen.Screen) {
	v.sink.restart()
	v.paint(s)
}

func (v *view) paint(s *screen.Screen) {
	v.behind, v.pending, v.overflow = false, nil, 0
	s.Paint(v.mark, func(data []byte, reached screen.Mark) {
		v.pending = append(v.pending, chunk{bytes.Clone(data), reached})
	})
	v.flush()
}

// finish sends a lead what it still lacks, or as much of the end of that as it may be owed.
func (v *view) finish(s *screen.Screen) {
	if !v.lead {
		return
	}
	if v.behind {
		v.repaint(s)
	}
	room, first := wire.Overdraft+v.credit, len(v.pending)
	for _, c := range slices.Backward(v.pending) {
		if room -= len(c.data); room < 0 {
			break
		}
		first--
	}
	for _, c := range v.pending[first:] {
		v.send(c)
	}
	v.pending = nil
}

// attach paints the screen for v, and passes it all later output. It reports whether the terminal is still open.
func (t *terminal) attach(v *view, size wire.Size) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return false
	}
	t.fit(size)
	v.moved, v.sized = time.Now(), size.Cols > 0
	t.views = append(t.views, v)
	if t.screen.Pristine() {
		v.send(chunk{nil, t.screen.Mark()}) // so that a command's piped output has nothing of ours in it
	} else {
		v.paint(t.screen)
	}
	return true
}

// painting reports whether v is still taking a painting, and has not stalled.
func (t *terminal) painting(v *view) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.closed && len(v.pending) > 0 && time.Since(v.moved) < patience
}

func (t *terminal) detach(v *view) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.views = slices.DeleteFunc(t.views, func(other *view) bool { return other == v })
	t.wakePump()
}

func (t *terminal) grant(v *view, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		v.grant(n, t.screen)
		t.wakePump()
	}
}

// allowance is how much may be read from the PTY now. If that is nothing, wait is
// how long until a viewer is left behind.
func (t *terminal) allowance() (n int, wait time.Duration) {
	n = wire.MaxChunk
	for _, v := range t.views {
		if v.allowance() == 0 {
			if left := patience - time.Since(v.moved); left > 0 {
				return 0, left
			}
			v.fallBehind()
		}
		n = min(n, v.allowance())
	}
	return n, 0
}
