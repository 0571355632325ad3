package view

import (
	"fmt"
	"time"
)

const (
	// A hint waits until the pane has been silent for hintQuiet, and then shows for hintLife.
	hintQuiet = time.Second
	hintLife  = 4 * time.Second
)

// hint is a few words in the bottom right corner. Unlike a banner, it gives way to output, so it never scrolls into the history.
type hint struct {
	// timer is nil unless the hint waits or shows, and erase is empty unless it is on the screen.
	timer      *time.Timer
	erase      string
	lastOutput time.Time
}

// Hint shows ASCII text once the pane is silent. Then ended is called, to have the pane painted again.
func (v *View) Hint(text string, ended func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	h := &v.hint
	h.timer = time.AfterFunc(hintQuiet, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		size := v.terminal.Size()
		switch {
		case h.timer == nil || size.Cols <= len(text)+2:
		case time.Since(h.lastOutput) < hintQuiet || v.bannered || v.question != nil:
			h.timer.Reset(hintQuiet / 2)
		default:
			corner := fmt.Sprintf("\x1b7\x1b[?6l\x1b(B\x0f\x1b[0m\x1b[%d;%dH", size.Rows, size.Cols-len(text)-2)
			v.writeOwnLocked(corner + "\x1b[7m " + text + " \x1b[0m\x1b8")
			h.erase = corner + "\x1b[K\x1b8"
			h.timer = time.AfterFunc(hintLife, ended)
		}
	})
}

// yield comes before output, and returns what takes the hint off the screen.
func (h *hint) yield() (erase string) {
	if h.timer != nil {
		h.lastOutput = time.Now()
	}
	erase, h.erase = h.erase, ""
	return erase
}

// end is yield for a terminal that is given back.
func (h *hint) end() (erase string) {
	if h.timer != nil {
		h.timer.Stop()
		h.timer = nil
	}
	return h.yield()
}
