package view

import (
	"fmt"
	"time"

	"tethermux/internal/near/cells"
	"tethermux/internal/near/upward"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
)

// writeQueueLocked writes the queue, to which so many bytes were added, with the predictor's guesses around them.
func (v *View) writeQueueLocked(added int) {
	v.out.flush(v.echo.guessAround(added, v.stream.load().RecentRTT))
}

// Shrink lets go of the buffer for output, if it is empty.
func (v *View) Shrink() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.out.queue) == 0 {
		v.out.queue = nil
	}
}

// writeOwnLocked writes bytes of our own, if there is a screen to see them on.
func (v *View) writeOwnLocked(text string) {
	if v.terminal.HasScreen() && !v.released && v.out.unwritten < maxWindow*2 {
		v.out.queue = append(v.out.queue, text...)
		v.writeQueueLocked(len(text))
	}
}

// Banner covers the top rows with lines of text, until the next painting.
func (v *View) Banner(lines ...string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.bannerLocked(lines)
}

func (v *View) bannerLocked(lines []string) {
	if v.question != nil {
		return
	}
	size := v.terminal.Size()
	// Synchronized output, origin mode and line drawing would each hide or garble it.
	text := "\x1b[?2026l\x1b7\x1b[?6l\x1b(B\x0f"
	for row, line := range lines[:min(len(lines), max(size.Rows, 1))] {
		text += fmt.Sprintf("\x1b[%dH\x1b[0m\x1b[2K\x1b[7m%s", row+1, cells.Pad(" "+fault.Text(line), max(size.Cols, 20)-1))
	}
	v.writeOwnLocked(text + "\x1b[0m\x1b8")
	v.bannered = true
}

// Alert rings the terminal's bell.
func (v *View) Alert() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.writeOwnLocked("\a")
}

// Pass sends the terminal a sequence that is not part of the pane's output, if the filter allows it.
// The caller has applied the clipboard policy.
func (v *View) Pass(sequence string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	allowed := filter.New(filter.Options{Clipboard: true})
	v.writeOwnLocked(string(allowed.Append(nil, []byte(sequence))))
}

// Report tells the terminal of panes' states, with sequences that package upward has made. Release withdraws them.
func (v *View) Report(sequences string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.reported = true
	v.writeOwnLocked(sequences)
}

// Release undoes the modes that the pane set, moves below its text, and gives the terminal back until the next Acquire.
func (v *View) Release() {
	v.Withdraw()
	v.Unwatch()
	v.mu.Lock()
	v.flash.stop()
	v.flash = nil
	v.echo.drop()
	v.filter.Reset()
	if v.bannered {
		v.writeOwnLocked("\x1b7\x1b[H\x1b[2K\x1b8")
	}
	v.writeOwnLocked(v.hint.end() + string(v.filter.Cleanup()))
	if v.terminal.HasKeyboard() {
		v.writeOwnLocked(schemeReportsOff)
	}
	if v.reported {
		v.reported = false
		v.writeOwnLocked(upward.ClearAll)
	}
	v.writeOwnLocked(v.out.drawn.moveBelow(v.terminal.Size()))
	v.out.drawn = drawn{}
	v.bannered = false
	v.released = true
	v.changed.Broadcast()
	v.out.awaitWritten()
	// Answers that came after the terminal was given back would be typed into the user's shell.
	if time.Since(v.asked) < time.Second {
		syncutil.WaitFor(&v.changed, traitsTimeout, func() bool { return v.asked.IsZero() })
	}
	v.mu.Unlock()
	v.terminal.Release()
}

// Blank blanks a screen that the view is about to release for good, as its content will show elsewhere.
func (v *View) Blank() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.answerLocked(Unanswered)
	v.writeOwnLocked(string(v.filter.Cleanup()) + screen.Clear)
	clear(v.reached)
	v.out.drawn = drawn{}
}
