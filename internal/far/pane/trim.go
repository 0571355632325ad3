package pane

import (
	"time"

	"tethermux/internal/shared/screen"
)

const (
	// shrinkPause follows each step of shrinking, so that a host with one processor still answers keys.
	shrinkPause = 200 * time.Microsecond
	// maxShrinkScroll is how many characters may scroll into a pane's history before shrinking it is left for the next pause.
	maxShrinkScroll = 64 << 10
)

// shrink has every screen take less memory.
func (s *Set) shrink() {
	for _, t := range s.all() {
		start, more := t.shrinkSome()
		for mark := start; more && mark <= start+maxShrinkScroll; {
			time.Sleep(shrinkPause)
			mark, more = t.shrinkSome()
		}
	}
}

// shrinkSome returns how far history has come, and whether there is more to do.
func (t *Terminal) shrinkSome() (mark screen.Mark, more bool) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	more = t.screen.Shrink()
	if more { // the saved screen shrinks with it
		t.saver.screenChangedLocked()
	}
	return t.screen.Mark(), more
}
