package pane

import (
	"bytes"
	"slices"
	"time"

	"tethermux/internal/shared/link"
)

// traitsTimeout is how long after the start a query waits for a terminal that has not described itself.
const traitsTimeout = 1500 * time.Millisecond

// ExpectTraits says that SetTraits is about to be called. Until then, output from a query that
// needs them on is kept back, so that the lead's first question gets the real terminal's answer.
func (t *Terminal) ExpectTraits() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expectsTraits = true
	time.AfterFunc(traitsTimeout, func() {
		t.mu.Lock()
		defer t.recoverAndUnlock()
		t.stopExpectingLocked()
	})
}

// showOrKeepBack shows output, unless it has to wait for the traits.
func (o reader) showOrKeepBack(data []byte) {
	t := o.t
	if len(t.keptBack)+len(data) > link.MaxChunk {
		t.stopExpectingLocked()
	}
	if t.expectsTraits && (len(t.keptBack) > 0 || asksForTraits(data)) {
		t.keptBack = append(t.keptBack, data...)
	} else {
		o.show(data)
	}
}

func (t *Terminal) stopExpectingLocked() {
	data := t.keptBack
	t.keptBack = nil
	t.expectsTraits = false
	if len(data) > 0 && !t.closed {
		reader{t, t.run}.show(data)
	}
}

func asksForTraits(data []byte) bool {
	queries := []string{"\x1b]10;?", "\x1b]11;?", "\x1b]12;?", "\x1b[?996n", "\x1b[?u", "\x1b]4;", "\x1b[14t", "\x1b[16t"}
	return slices.ContainsFunc(queries, func(query string) bool { return bytes.Contains(data, []byte(query)) })
}
