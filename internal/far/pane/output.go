package pane

import (
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/syncutil"
)

const (
	// floodRead is the size of read from which more is likely to be waiting.
	floodRead = 512
	// maxDrain bounds the reading after an exit, which a background process could keep going.
	maxDrain = 256 << 10
)

// readBuffers are shared, so that an idle pane holds none.
var readBuffers = sync.Pool{New: func() any { return new([link.MaxChunk]byte) }}

// reader takes one run's output to its terminal. Methods whose names do not begin with read need the terminal's lock.
type reader struct {
	t *Terminal
	r *run
}

// readOutput reads the run's PTY as fast as its views and searches take the bytes.
func (o reader) readOutput() {
	t, r := o.t, o.r
	var wait time.Duration
	var failure error
	var full *tap
	// unbroken counts the bytes since the PTY last had none.
	var unbroken int
	step := func(fd uintptr) (done bool) {
		t.mu.Lock()
		defer t.recoverAndUnlock()
		done = true //nolint:wastedassign // it is the result after a panic, so that reading goes on
		failure = nil
		var limit, n int
		limit, wait = t.views.allowance()
		if limit > 0 {
			n, failure = o.takeBatch(fd, limit)
		}
		unbroken += n
		if unbroken >= footprint.FloodBytes {
			footprint.Flooded()
		}
		if n == 0 || unbroken >= footprint.FloodBytes {
			unbroken = 0
		}
		full = firstFull(t.taps)
		return !errors.Is(failure, syscall.EAGAIN)
	}
	for r.pty.raw.Read(step) == nil {
		if full != nil {
			full.awaitRoom()
		}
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

// wakeReader has the reader of a run, which may be nil, look at the views' credit again.
func (r *run) wakeReader() {
	if r != nil {
		syncutil.TrySend(r.credited, struct{}{})
	}
}

// takeBatch takes one batch from the PTY. The lock keeps batches in order.
func (o reader) takeBatch(fd uintptr, limit int) (int, error) {
	if o.t.run != o.r || o.t.closed || o.t.paused.Load() {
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
	o.showOrKeepBack(buf[:total])
	return total, nil
}

func (o reader) show(data []byte) {
	t := o.t
	t.activity = time.Now()
	events := t.showLocked(data)
	if t.observer != nil {
		t.observer.Output(data, events)
	}
	t.trimmer.Note(len(data))
	t.taps = slices.DeleteFunc(t.taps, func(tap *tap) bool { return !tap.write(data) })
	o.reply()
}

func (o reader) reply() {
	if replies := o.t.screen.TakeReplies(); len(replies) > 0 {
		_ = o.r.pty.input.write(replies, pressed, nil) // a program that reads no answers loses them
	}
}

// readLastOutput reads what a process wrote before it exited, whatever the views' credit.
func (o reader) readLastOutput() {
	t, r := o.t, o.r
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
			n, err := o.takeBatch(fd, link.MaxChunk)
			if err != nil {
				return
			}
			total += n
		}
	})
}
