package pane

import (
	"math"
	"slices"
	"time"

	"tethermux/internal/shared/wire"
)

const (
	// maxInFlight is the most output of one view that near lets be on its way.
	maxInFlight = wire.Overdraft + wire.MaxChunk
	// maxSuspended is what a program may write for a view without a link, before it has to wait.
	maxSuspended = maxPending / 2
)

// pipeOutput is what a view that goes to a pipe or file has been sent.
type pipeOutput struct {
	sent uint64
	// tail is the end of that, which a lost link may not have delivered.
	tail []byte
}

func (p *pipeOutput) add(data []byte) {
	if len(p.tail) > 2*maxInFlight {
		p.tail = p.tail[:copy(p.tail, p.tail[len(p.tail)-maxInFlight:])]
	}
	p.tail = append(p.tail, data...)
	p.sent += uint64(len(data))
}

// rewind takes back what came after the first n bytes. It reports false if that is no longer kept.
func (p *pipeOutput) rewind(n uint64) ([]byte, bool) {
	if n > p.sent || p.sent-n > uint64(len(p.tail)) {
		return nil, false
	}
	kept := len(p.tail) - int(p.sent-n)
	missed := slices.Clone(p.tail[kept:])
	p.tail = p.tail[:kept]
	p.sent = n
	return missed, true
}

// stallLimit is how long the view may hold the program up.
func (v *View) stallLimit() time.Duration {
	switch {
	case v.suspended:
		return wire.ResumeTimeout
	case v.pipe != nil:
		return math.MaxInt64
	case v.sight() == Hidden && time.Since(v.toldAt) < sightLife:
		return 0
	}
	return stallTimeout
}

// Piped counts the output for a view that goes to a pipe, sent or not. It is nil if there is no such view, or it has skipped some.
func (t *Terminal) Piped() *uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, v := range t.views {
		if v.pipe != nil && !v.behind {
			return new(v.pipe.sent + uint64(v.queued))
		}
	}
	return nil
}

// Suspend ends a view whose link is lost. One that goes to a pipe gathers output for the next link.
func (t *Terminal) Suspend(v *View) {
	if v.pipe == nil {
		t.Detach(v)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	v.suspended = true
	v.credit = 0
	v.size = wire.Size{}
	v.moved = time.Now()
	t.wakeReaderLocked()
}

// resumePipeLocked has a new lead view replace an earlier one that went to a pipe.
// It reports whether v goes on where that one stopped, and so needs no painting.
func (t *Terminal) resumePipeLocked(v *View) bool {
	var old *View
	if i := slices.IndexFunc(t.views, func(other *View) bool { return other != v && other.pipe != nil }); i >= 0 && v.lead {
		old = t.views[i]
		t.views = slices.Delete(t.views, i, i+1)
		t.wakeReaderLocked()
	}
	if !v.resumes {
		return false
	}
	var missed []byte
	whole := false
	if old != nil && !old.behind {
		missed, whole = old.pipe.rewind(v.pipe.sent)
	}
	if !whole {
		v.sink.Restart()
		return false
	}
	v.pipe.tail = old.pipe.tail
	v.send(chunk{reached: v.mark}) // so that near knows, also if nothing is missing
	for data := range slices.Chunk(missed, wire.MaxChunk) {
		v.enqueue(chunk{data: data, reached: old.mark})
	}
	for _, c := range old.pending {
		v.enqueue(c)
	}
	old.dropPending()
	v.flush(t.screen)
	return true
}
