package pane

import (
	"bytes"
	"slices"
	"time"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
)

const (
	// stallTimeout is how long a view that does not read may hold a program up.
	stallTimeout = time.Second
	// maxPending bounds what waits for one view, beyond a painting.
	maxPending = 1 << 20
)

type chunk struct {
	data    []byte
	reached screen.Place
	// signals are those that end in data; see screen.KeepSignals. With onlySignals, data is those of skipped output.
	signals     []byte
	onlySignals bool
	// restarts is set on the first chunk of a painting that follows other chunks, and endsPainting on the last chunk of any.
	restarts, endsPainting bool
}

func (c chunk) hasSignals() bool { return c.onlySignals || len(c.signals) > 0 }

// View is one terminal that shows a pane. The lock of the pane's Terminal guards it, and its exported methods take that.
type View struct {
	terminal *Terminal
	sink     Sink
	// lead is set if the view outlives the pane, and so wants its last output.
	lead bool
	// size is zero unless the view is a terminal.
	size   wire.Size
	credit int
	// follows is set for a terminal that gives no size, but is painted again when the size changes.
	follows bool
	// moved is when bytes were last sent or credited.
	moved   time.Time
	pending []chunk
	// queued counts the bytes in pending, overflow those that are no painting, and signals the chunks that have any.
	queued, overflow, signals int
	// behind is set while output is skipped. The terminal may then be blank, or its screen stale.
	behind, blank, stale bool
	// While the view is behind and visible, the program may write slack bytes, or any number if it has stalled.
	slack   int
	stalled bool
	// told is what near last said of the view.
	told            Priority
	toldAt, inputAt time.Time
	place           screen.Place
	parts           screen.Parts
}

// NewView returns a view of t that starts as open asks, once it is attached.
func NewView(t *Terminal, sink Sink, open wire.Open) *View {
	return &View{terminal: t, sink: sink, lead: open.Lead, credit: open.Credit, place: open.Since}
}

// NewFollower returns a view for a terminal that takes the pane at whatever size it has.
func NewFollower(t *Terminal, sink Sink) *View {
	v := NewView(t, sink, wire.Open{Credit: link.MaxChunk})
	v.follows = true
	return v
}

// Repaint paints the screen again.
func (v *View) Repaint() { v.change(v.fallBehind) }

// allowance is how many bytes the view can take now.
func (v *View) allowance() int {
	hidden := v.visibility() == Hidden
	switch {
	case v.behind && (v.stalled || hidden):
		return link.MaxChunk
	case v.behind:
		return max(v.slack, 0)
	}
	room := v.credit - v.queued
	if hidden {
		room = v.hiddenBacklog() - v.overflow
	}
	piece := v.sink.Piece()
	switch {
	case piece == 0:
		return max(room, 0)
	case !hidden && v.queued >= piece:
		return 0
	}
	return min(max(room, 0), piece)
}

// stallLimit is how long the view may hold the program up.
func (v *View) stallLimit() time.Duration {
	if v.visibility() == Hidden && time.Since(v.toldAt) < visibilityLife {
		return 0
	}
	return stallTimeout
}

// stillFor is how long the view has taken nothing. Waiting for a turn on a link that moves does not count.
func (v *View) stillFor() time.Duration {
	if v.credit > 0 {
		return min(time.Since(v.moved), time.Since(v.sink.Moved()))
	}
	return time.Since(v.moved)
}

func (v *View) send(c chunk) {
	v.credit -= len(c.data)
	if !c.onlySignals {
		v.place = c.reached
	}
	v.moved = time.Now()
	if c.restarts {
		v.sink.Restart()
	}
	v.sink.Output(c.data, v.place)
	if c.endsPainting {
		v.sink.Painted()
	}
}

// offer passes live bytes on, at most link.MaxChunk of them.
func (v *View) offer(c chunk, s *screen.Screen) {
	if !v.behind && len(v.pending) == 0 && v.credit > 0 {
		if v.sink.Admit(v.visibility(), len(c.data)) {
			v.send(c)
			return
		}
		v.moved = time.Now() // its wait for the link starts here
	}
	if !v.behind && v.overflow > maxPending {
		v.fallBehind()
	}
	if v.behind {
		v.stale = true
		v.slack -= len(c.data)
		v.keepSignals(c.signals)
	} else {
		c.data = bytes.Clone(c.data)
		v.enqueue(c)
		v.overflow += len(c.data)
	}
	v.flush(s)
}

func (v *View) enqueue(c chunk) {
	v.pending = append(v.pending, c)
	v.queued += len(c.data)
	if c.hasSignals() {
		v.signals++
	}
}

func (v *View) sendNext() {
	c := v.pending[0]
	v.pending[0] = chunk{}
	v.pending = v.pending[1:]
	v.queued -= len(c.data)
	v.overflow = min(v.overflow, v.queued)
	if c.hasSignals() {
		v.signals--
	}
	if len(v.pending) == 0 {
		v.dropPending()
	}
	v.send(c)
}

func (v *View) dropPending() {
	v.pending = nil
	v.queued, v.overflow, v.signals = 0, 0, 0
}

// flush sends what credit and the link allow. A view that is behind gets paintings of the present.
func (v *View) flush(s *screen.Screen) {
	for len(v.pending) > 0 || v.behind {
		if v.credit <= 0 || !v.sink.Admit(v.priority(), v.queued) {
			v.sink.Backlogged()
			return
		}
		if len(v.pending) == 0 {
			v.catchUp(s)
		}
		v.sendNext()
	}
}

// Attach paints the screen for v, and passes it all later output. It reports whether the terminal is still open.
// A zero size means that the view is not a terminal.
func (v *View) Attach(size wire.Size) (open bool) {
	t := v.terminal
	t.mu.Lock()
	defer t.recoverAndUnlock()
	if t.closed {
		return false
	}
	open = true
	v.moved = time.Now()
	had := v.place
	v.fit(size)
	// A terminal that shrank without a link may have scrolled a banner away in place of a line, so those lines are sent again.
	v.place.Mark = min(v.place.Mark, had.Mark)
	t.views = append(t.views, v) // only now, so that the resize does not paint it too
	switch {
	case t.screen.Pristine():
		v.send(chunk{reached: t.screen.Place(t.screen.Mark()), endsPainting: true}) // there is nothing to paint
	case v.paintsInParts():
		v.blank = true
		v.fallBehind()
	default:
		v.paint(t.screen)
	}
	v.flush(t.screen)
	return open
}

// Fit gives the terminal the view's size. A zero size changes nothing.
func (v *View) Fit(size wire.Size) {
	v.terminal.mu.Lock()
	defer v.terminal.recoverAndUnlock()
	v.fit(size)
}

func (v *View) fit(size wire.Size) {
	t := v.terminal
	if size.Cols <= 0 || size.Rows <= 0 {
		return
	}
	var lagging []*screen.Place
	if i := slices.Index(t.views, v); i >= 0 {
		t.views = append(slices.Delete(t.views, i, i+1), v)
		lagging = v.laggingPlaces(t.screen)
	} else if v.place.Mark != 0 { // The terminal has shown the pane before, and may have been resized since.
		lagging = []*screen.Place{&v.place}
	}
	v.size = size
	t.resizeLocked(size.Cols, size.Rows, lagging...)
}

// Detach ends a view. The terminal goes back to the latest size of those that remain.
func (v *View) Detach() {
	t := v.terminal
	t.mu.Lock()
	defer t.recoverAndUnlock()
	t.views = slices.DeleteFunc(t.views, func(other *View) bool { return other == v })
	t.run.wakeReader()
	if size, ok := t.views.size(); ok {
		t.resizeLocked(size.Cols, size.Rows)
	}
}

// Grant lets v be sent n more bytes, and has it try its sink again.
func (v *View) Grant(n int) {
	v.change(func() {
		v.credit += n
		v.moved = time.Now()
	})
}

// views are those of one terminal, in the order in which they last gave a size.
type views []*View

// size returns the latest size that any of them gave.
func (vs views) size() (wire.Size, bool) {
	for _, v := range slices.Backward(vs) {
		if v.size.Cols > 0 {
			return v.size, true
		}
	}
	return wire.Size{}, false
}

func (vs views) repaint(s *screen.Screen) {
	for _, v := range vs {
		v.fallBehind()
		v.flush(s)
	}
}

// allowance is how much may be read from the PTY now. If that is nothing, wait is
// how long until a view is left behind.
func (vs views) allowance() (n int, wait time.Duration) {
	n = link.MaxChunk
	for _, v := range vs {
		if v.allowance() == 0 {
			if left := v.stallLimit() - v.stillFor(); left > 0 {
				v.sink.Backlogged()
				return 0, min(left, stallTimeout)
			}
			v.fallBehind()
			v.stalled = true
			v.sink.Backlogged()
		}
		n = min(n, v.allowance())
	}
	return n, 0
}
