package pane

import (
	"slices"
	"time"
)

const (
	// visibilityLife is how long near's word that a view is hidden is enough to skip its output.
	// After that the user may have gone to it, so the program waits for the next word.
	visibilityLife = time.Second
	// inputFocus is how long a view counts as focused after it sent input, whatever the viewer says.
	inputFocus = 2 * time.Second
)

// Priority says how soon a view's bytes should have the link. The most urgent is the least.
type Priority int

// The priorities.
const (
	Focused Priority = iota - 1
	Seen
	// History is that of a visible view, whose screen is right.
	History
	Hidden
)

// SetVisibility tells whether v is Focused, Seen or Hidden now.
func (v *View) SetVisibility(visibility Priority) {
	v.change(func() {
		v.told = visibility
		v.toldAt = time.Now()
		if v.visibility() == Hidden && v.overflow >= v.hiddenBacklog() {
			v.fallBehind()
		}
	})
}

// NoteInput tells that v has sent input.
func (v *View) NoteInput() {
	v.change(func() { v.inputAt = time.Now() })
}

// change calls change with the lock held, and sends what v then can.
func (v *View) change(change func()) {
	t := v.terminal
	t.mu.Lock()
	defer t.recoverAndUnlock()
	change()
	if !t.closed && slices.Contains(t.views, v) {
		t.run.wakeReader()
		v.flush(t.screen)
	}
}

func (v *View) visibility() Priority {
	if time.Since(v.inputAt) < inputFocus {
		return Focused
	}
	return v.told
}

// priority is that of what the view would send next.
func (v *View) priority() Priority {
	switch visibility := v.visibility(); {
	case v.signals > 0 || v.blank:
		return min(visibility, Seen)
	case v.behind && !v.stale && len(v.pending) == 0:
		return max(visibility, History)
	default:
		return visibility
	}
}

// hiddenBacklog is how much output waits for a hidden view before it is skipped.
// On a slow link, more would keep the screen wrong for long after the user goes there.
func (v *View) hiddenBacklog() int {
	if v.sink.Piece() > 0 {
		return maxPending / 16
	}
	return maxPending
}
