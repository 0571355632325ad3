package bridge

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/rivo/uniseg"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

const (
	// maxUnwritten is far above what credit allows, and stops a host that has views opened again and again.
	maxUnwritten = 32 << 20
	// pipeChunk keeps credit flowing while a pipe is read slowly.
	pipeChunk = 8 << 10
	// keptQueue is the largest buffer that an idle view holds on to.
	keptQueue = 256 << 10
	// releaseTimeout is how long a terminal that takes nothing may delay Release.
	releaseTimeout = 2 * time.Second
)

// writeQueueLocked writes the queue, to which so many bytes were added.
func (v *View) writeQueueLocked(added int) { v.flushQueueLocked(v.guessAroundLocked(added)) }

// flushQueueLocked writes the queue as it is. What the terminal takes at once needs no other goroutine.
func (v *View) flushQueueLocked(added int) {
	v.unwritten += added
	v.drawn.add(v.queue[len(v.queue)-added:])
	switch {
	case v.broken:
		v.queue, v.unwritten = v.queue[:0], 0
	case v.writing:
		v.wroteLocked(0)
	default:
		n := 0
		if len(v.queue) > 0 {
			n = rawio.TryWrite(v.terminal.out.raw, v.queue)
		}
		v.wroteLocked(n)
		if batch := v.queue; n < len(batch) {
			v.queue = nil
			v.writing = true
			go v.drain(batch, n)
		}
		v.queue = v.queue[:0]
	}
}

func (v *View) wroteLocked(n int) {
	v.unwritten -= n
	if v.link == nil {
		return
	}
	grant := v.window.took(n, v.unwritten, time.Now(), v.link.RTT())
	if grant > 0 {
		v.link.Conn.SendNumber(wire.KindCredit, v.stream, uint64(grant), nil)
	}
}

// drain writes a batch from an offset on, and then whatever has been queued meanwhile.
func (v *View) drain(batch []byte, at int) {
	defer v.reportPanic()
	var err error
	for batch != nil {
		var n int
		n, err = v.terminal.out.writeSome(batch[at:])
		batch, at = v.advance(batch, at, n, err)
	}
	if err != nil && !errors.Is(err, os.ErrClosed) {
		v.options.Lost()
	}
}

// advance notes that n more bytes were written, and returns what to write next, or nil.
func (v *View) advance(batch []byte, at, n int, err error) ([]byte, int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	defer v.changed.Broadcast()
	v.wroteLocked(n)
	switch {
	case err != nil:
		v.broken = true
	case at+n < len(batch):
		return batch, at + n
	case len(v.queue) > 0:
		batch, v.queue = v.queue, batch[:0]
		return batch, 0
	}
	v.writing = false
	if cap(v.queue) > keptQueue {
		v.queue = nil
	}
	return nil, 0
}

// Shrink lets go of the buffer for output, if it is empty.
func (v *View) Shrink() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.queue) == 0 {
		v.queue = nil
	}
}

// writeSome waits until it can write at least a byte.
func (e end) writeSome(p []byte) (n int, err error) {
	if e.raw == nil {
		return e.file.Write(p[:min(len(p), pipeChunk)])
	}
	if closed := e.raw.Write(func(fd uintptr) bool {
		n, err = syscall.Write(int(fd), p)
		return !errors.Is(err, syscall.EAGAIN)
	}); closed != nil {
		return 0, os.ErrClosed
	}
	if errors.Is(err, syscall.EINTR) {
		err = nil
	}
	return max(n, 0), err
}

// writeOwnLocked writes bytes of our own, if there is a screen to see them on.
func (v *View) writeOwnLocked(text string) {
	if v.terminal.HasScreen() && !v.released && v.unwritten < maxWindow*2 {
		v.queue = append(v.queue, text...)
		v.writeQueueLocked(len(text))
	}
}

// Banner covers the top rows with lines of text, until the next painting.
func (v *View) Banner(lines ...string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.question != nil {
		return
	}
	size := v.terminal.Size()
	// Synchronized output, origin mode and line drawing would each hide or garble it.
	text := "\x1b[?2026l\x1b7\x1b[?6l\x1b(B\x0f"
	for row, line := range lines[:min(len(lines), max(size.Rows, 1))] {
		text += fmt.Sprintf("\x1b[%dH\x1b[0m\x1b[2K\x1b[7m%s", row+1, fit(" "+fault.Text(line), max(size.Cols, 20)-1))
	}
	v.writeOwnLocked(text + "\x1b[0m\x1b8")
	v.bannered = true
}

// fit cuts or pads text to a width in cells.
func fit(text string, cells int) string {
	var line strings.Builder
	for state := -1; text != ""; {
		var cluster string
		var width int
		cluster, text, width, state = uniseg.FirstGraphemeClusterInString(text, state)
		if width > cells {
			break
		}
		line.WriteString(cluster)
		cells -= width
	}
	return line.String() + strings.Repeat(" ", cells)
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

// Release undoes the modes that the pane set, moves below its text, and gives the terminal back until the next Acquire.
func (v *View) Release() {
	v.Withdraw()
	v.Unwatch()
	v.mu.Lock()
	v.dropEchoLocked()
	v.filter.Reset()
	if v.bannered {
		v.writeOwnLocked("\x1b7\x1b[H\x1b[2K\x1b8")
	}
	v.writeOwnLocked(string(v.filter.Cleanup()))
	v.writeOwnLocked(v.drawn.moveBelow(v.terminal.Size()))
	v.drawn = drawn{}
	v.bannered = false
	v.released = true
	v.changed.Broadcast()
	for before := -1; v.writing && v.unwritten != before; {
		before = v.unwritten
		syncutil.WaitFor(&v.changed, releaseTimeout, func() bool { return !v.writing })
	}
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
	clear(v.marks)
	v.drawn = drawn{}
}
