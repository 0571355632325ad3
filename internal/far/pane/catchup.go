package pane

import (
	"bytes"
	"math"
	"slices"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
)

const (
	// catchUpSlack is what a program in view may write for each part of history that is sent.
	// It is well below a part, so that keys echo and yet no new line leaves the history unsent.
	catchUpSlack = 2 << 10
	// cancel ends whatever sequence the skipped output left unfinished.
	cancel = "\x18"
)

// fallBehind skips output from here on, but for its signals, until a painting has caught up.
func (v *View) fallBehind() {
	dropped := v.pending
	v.dropPending()
	v.behind = true
	v.stale = true
	for _, c := range dropped {
		if c.onlySignals {
			v.enqueue(c)
			v.overflow += len(c.data)
		} else {
			v.keepSignals(c.signals)
			v.parts = screen.Parts{} // The terminal is not where the next part would go on.
		}
	}
}

// keepSignals queues the signals of skipped output, unless they repeat the last or too many wait.
func (v *View) keepSignals(signals []byte) {
	if len(signals) == 0 || v.overflow > maxPending {
		return
	}
	signals = append([]byte(cancel), signals...)
	if n := len(v.pending); n > 0 && bytes.Equal(v.pending[n-1].data, signals) {
		return
	}
	for data := range slices.Chunk(signals, link.MaxChunk/8) {
		v.enqueue(chunk{data: data, onlySignals: true})
	}
	v.overflow += len(signals)
}

// laggingPlaces returns where the terminal stands and will stand, if it lacks output and has had the size of s.
// Between the parts of a painting it needs none, since the next part goes on at its cursor.
func (v *View) laggingPlaces(s *screen.Screen) []*screen.Place {
	cols, rows := s.Size()
	if !v.behind && len(v.pending) == 0 || v.parts.Begun() || v.size != (wire.Size{Cols: cols, Rows: rows}) {
		return nil
	}
	places := []*screen.Place{&v.place}
	for i := range v.pending {
		places = append(places, &v.pending[i].reached)
	}
	return places
}

// resized follows a change in the size of s. What the viewer got since its own size changed was drawn for the old one.
func (v *View) resized(s *screen.Screen) {
	if v.behind {
		v.stale = true
	} else {
		// Once it has all that waits, the viewer has moved the same lines between grid and history as s.
		first := len(v.pending)
		if first == 0 {
			v.place = s.Place(s.Mark())
		}
		s.PaintGrid(func(data []byte, reached screen.Mark) {
			v.enqueue(chunk{data: bytes.Clone(data), reached: s.Place(reached), restarts: len(v.pending) == first})
			v.overflow += len(data)
		})
		v.pending[len(v.pending)-1].endsPainting = true
	}
	if v.overflow > maxPending && !v.behind {
		v.fallBehind()
	}
	v.flush(s)
}

// paintsInParts reports whether the screen should go ahead of the history.
func (v *View) paintsInParts() bool { return v.size.Cols > 0 && v.sink.Piece() > 0 }

// catchUp queues the next painting of a view that is behind. A terminal cannot be given history
// above what it has, so each part scrolls some in, and then draws the screen again.
func (v *View) catchUp(s *screen.Screen) {
	if !v.parts.Begun() {
		v.sink.Restart()
	}
	if !v.paintsInParts() || v.blank && v.sink.LikelyFast() {
		v.paint(s)
		return
	}
	budget := 2 * v.sink.Piece()
	if v.blank && s.Mark() > v.place.Mark+catchUpSlack {
		budget = 0
	}
	// As one frame, if it fits, so that the terminal is not left showing history.
	var part chunk
	whole := s.PaintPart(&v.parts, v.place.Mark, budget, func(data []byte, reached screen.Mark) {
		if len(part.data)+len(data) > link.MaxChunk {
			v.enqueue(part)
			part = chunk{}
		}
		part.data = append(part.data, data...)
		part.reached = s.Place(reached)
	})
	part.endsPainting = true
	v.enqueue(part)
	v.behind = !whole
	v.stale, v.stalled, v.blank = false, false, false
	v.slack = catchUpSlack
}

// paint queues all that the view lacks.
func (v *View) paint(s *screen.Screen) {
	v.behind, v.stale, v.stalled, v.blank = false, false, false, false
	s.PaintPart(&v.parts, v.place.Mark, math.MaxInt, func(data []byte, reached screen.Mark) {
		v.enqueue(chunk{data: bytes.Clone(data), reached: s.Place(reached)})
	})
	if n := len(v.pending); n > 0 {
		v.pending[n-1].endsPainting = true
	}
}

// finish sends a lead what it still lacks, or as much of the end of that as it may be owed.
// Any other view closes with its pane, and gets only its signals.
func (v *View) finish(s *screen.Screen) {
	v.sink.Closing()
	if !v.lead {
		v.fallBehind()
		for len(v.pending) > 0 && v.credit > 0 {
			v.sendNext()
		}
		return
	}
	if v.behind {
		first, continues := len(v.pending), v.parts.Begun()
		v.paint(s)
		v.pending[first].restarts = !continues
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
	for _, c := range v.pending[first:] {
		v.send(c)
	}
	v.dropPending()
}
