package pane

import (
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/rawio"
)

const (
	// floodRead is the size of read from which more is likely to be waiting.
	floodRead = 512
	// maxDrain bounds the reading after an exit, which a background process could keep going.
	maxDrain = 256 << 10
)

// readBuffers are shared, so that an idle pane holds none.
var readBuffers = sync.Pool{New: func() any { return new([link.MaxChunk]byte) }}

// readOutput reads a run's PTY as fast as its views take the bytes.
func (t *Terminal) readOutput(r *run) {
	var wait time.Duration
	var failure error
	step := func(fd uintptr) (done bool) {
		t.mu.Lock()
		defer t.recoverAndUnlock()
		done = true //nolint:wastedassign // it is the result after a panic, so that reading goes on
		failure = nil
		var limit int
		limit, wait = t.allowanceLocked()
		if limit > 0 {
			_, failure = t.readLocked(r, fd, limit)
		}
		return !errors.Is(failure, syscall.EAGAIN)
	}
	for r.pty.raw.Read(step) == nil {
		if wait == 0 {
			if failure != nil {
				return
			}
			continue
		}
		timer := time.NewTimer(wait)
		select {
		case <-r.credited:
		case <-timer.C:
		case <-r.hungUp:
		}
		timer.Stop()
	}
}

func (t *Terminal) wakeReaderLocked() {
	if t.run != nil {
		select {
		case t.run.credited <- struct{}{}:
		default:
		}
	}
}

// readLocked takes one batch from the PTY. The lock keeps batches in order.
func (t *Terminal) readLocked(r *run, fd uintptr, limit int) (int, error) {
	if t.run != r || t.closed || t.paused.Load() {
		return 0, syscall.EIO
	}
	buf := readBuffers.Get().(*[link.MaxChunk]byte)
	defer readBuffers.Put(buf)
	total := 0
	for total < limit {
		n, err := rawio.TryRead(fd, buf[total:limit])
		if n <= 0 && total == 0 {
			if err == nil {
				err = syscall.EIO
			}
			return 0, err
		}
		total += max(n, 0)
		if n <= 0 || total < floodRead {
			break
		}
	}
	if !t.keepBackLocked(buf[:total]) {
		t.takeOutputLocked(r, buf[:total])
	}
	return total, nil
}

func (t *Terminal) takeOutputLocked(r *run, data []byte) {
	t.activity = time.Now()
	events := t.showLocked(data)
	if t.observer != nil {
		t.observer.Output(data, events)
	}
	t.trimmer.Note(len(data))
	t.taps = slices.DeleteFunc(t.taps, func(tap *tap) bool { return !tap.write(data) })
	t.replyLocked(r)
}

func (t *Terminal) replyLocked(r *run) {
	if replies := t.screen.TakeReplies(); len(replies) > 0 {
		_ = r.pty.input.write(replies, pressed, nil) // a program that reads no answers loses them
	}
}

// readLastOutput reads what a process wrote before it exited, whatever the views' credit.
func (t *Terminal) readLastOutput(r *run) {
	if r.pipes != nil {
		r.pipes.drain()
	}
	if r.pty == nil {
		return
	}
	_ = r.pty.raw.Control(func(fd uintptr) { // fails only if the pane has closed
		t.mu.Lock()
		defer t.recoverAndUnlock()
		t.stopExpectingLocked()
		for total := 0; total < maxDrain; {
			n, err := t.readLocked(r, fd, link.MaxChunk)
			if err != nil {
				return
			}
			total += n
		}
	})
}
