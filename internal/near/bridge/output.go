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
	// keptQueue is the largest buffer that an idle seat holds on to.
	keptQueue = 256 << 10
	// lastWrite is how long a terminal that takes nothing may hold up the way out.
	lastWrite = 2 * time.Second
)

// push writes the queue, to which so many bytes were added. What the terminal takes at once needs no other goroutine.
func (s *Seat) push(added int) {
	s.unwritten += added
	switch {
	case s.broken:
		s.queue, s.unwritten = s.queue[:0], 0
	case s.writing:
		s.wrote(0)
	default:
		n := 0
		if len(s.queue) > 0 {
			n = rawio.TryWrite(s.terminal.out.raw, s.queue)
		}
		s.wrote(n)
		if batch := s.queue; n < len(batch) {
			s.queue, s.spare, s.writing = s.spare, nil, true
			go s.drain(batch, n)
		}
		s.queue = s.queue[:0]
	}
}

func (s *Seat) wrote(n int) {
	s.unwritten -= n
	if s.link == nil {
		return
	}
	if grant := s.window.took(n, s.unwritten, time.Now(), s.link.RTT()); grant > 0 {
		s.link.Conn.SendNumber(wire.KindCredit, s.stream, uint64(grant), nil)
	}
}

func (s *Seat) drain(batch []byte, at int) {
	for {
		n, err := s.terminal.out.writeSome(batch[at:])
		s.mu.Lock()
		s.wrote(n)
		if at += n; at == len(batch) {
			if cap(batch) > keptQueue && len(s.queue) == 0 {
				batch = nil
			}
			batch, s.queue, at = s.queue, batch[:0], 0
		}
		done := len(batch) == 0 || err != nil
		if done {
			s.writing, s.broken = false, err != nil
			if cap(batch) <= keptQueue {
				s.spare = batch[:0]
			}
		}
		s.changed.Broadcast()
		s.mu.Unlock()
		if err != nil && !errors.Is(err, os.ErrClosed) {
			s.options.Lost()
		}
		if done {
			return
		}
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

// say writes bytes of our own, if there is a screen to see them on.
func (s *Seat) say(text string) {
	if s.terminal.HasScreen() && !s.away && s.unwritten < maxWindow*2 {
		s.queue = append(s.queue, text...)
		s.push(len(text))
	}
}

// Banner covers the top rows with lines of text, until the next painting.
func (s *Seat) Banner(lines ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := s.terminal.Size()
	// Synchronized output, origin mode and line drawing would each hide or garble it.
	text := "\x1b[?2026l\x1b7\x1b[?6l\x1b(B\x0f"
	for row, line := range lines[:min(len(lines), max(size.Rows, 1))] {
		text += fmt.Sprintf("\x1b[%dH\x1b[0m\x1b[2K\x1b[7m%s", row+1, fit(" "+fault.Text(line), max(size.Cols, 20)-1))
	}
	s.say(text + "\x1b[0m\x1b8")
	s.bannered = true
}

// fit cuts or pads text to a width in cells.
func fit(text string, cells int) string {
	var line strings.Builder
	for state := -1; text != ""; {
		var cluster string
		var width int
		if cluster, text, width, state = uniseg.FirstGraphemeClusterInString(text, state); width > cells {
			break
		}
		line.WriteString(cluster)
		cells -= width
	}
	return line.String() + strings.Repeat(" ", cells)
}

// Alert rings the terminal's bell.
func (s *Seat) Alert() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.say("\a")
}

// Pass sends the terminal a sequence that is not part of the pane's output, if the filter allows it.
func (s *Seat) Pass(sequence string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.say(string(s.newFilter().Append(nil, []byte(sequence))))
}

// Leave undoes the modes that the pane set, and gives the terminal back until the next Sit.
// If patient, it waits for a pipe's reader however long that takes.
func (s *Seat) Leave(patient bool) {
	s.Unwatch()
	s.mu.Lock()
	s.filter.Reset()
	if s.bannered {
		s.say("\x1b7\x1b[H\x1b[2K\x1b8")
	}
	s.say(string(s.filter.Cleanup()))
	s.bannered, s.away = false, true
	s.changed.Broadcast()
	for before := -1; s.writing && (s.unwritten != before || patient && !s.terminal.HasScreen()); {
		before = s.unwritten
		syncutil.WaitFor(&s.changed, lastWrite, func() bool { return !s.writing })
	}
	// Answers that came after the terminal was given back would be typed into the user's shell.
	if time.Since(s.asked) < time.Second {
		syncutil.WaitFor(&s.changed, answerWait, func() bool { return s.asked.IsZero() })
	}
	s.mu.Unlock()
	s.terminal.Release()
}

// Wipe blanks a screen that the seat is about to leave for good, as its content will show elsewhere.
func (s *Seat) Wipe() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.say(string(s.filter.Cleanup()) + screen.Clear)
	clear(s.marks)
}
