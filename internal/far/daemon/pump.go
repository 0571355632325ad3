package daemon

import (
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/wire"
)

const (
	// floodRead is the size of read from which more is likely to be waiting.
	floodRead = 512
	// maxDrain bounds the reading after an exit, which a background process could keep going.
	maxDrain = 256 << 10
)

// readBuffers are shared, so that an idle pane holds none.
var readBuffers = sync.Pool{New: func() any { return new([wire.MaxChunk]byte) }}

// pump reads a run's PTY as fast as its viewers take the bytes.
func (t *terminal) pump(r *run) {
	var wait time.Duration
	var failure error
	step := func(fd uintptr) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		var limit int
		if limit, wait = t.allowance(); limit == 0 {
			return true
		}
		_, failure = t.read(r, fd, limit)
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
		case <-r.over:
		}
		timer.Stop()
	}
}

func (t *terminal) wakePump() {
	if t.run != nil {
		select {
		case t.run.credited <- struct{}{}:
		default:
		}
	}
}

// read takes one batch from the PTY. It runs under the lock, which keeps batches in order.
func (t *terminal) read(r *run, fd uintptr, limit int) (int, error) {
	if t.run != r || t.closed {
		return 0, syscall.EIO
	}
	buf := readBuffers.Get().(*[wire.MaxChunk]byte)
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
		if total += max(n, 0); n <= 0 || total < floodRead {
			break
		}
	}
	data := buf[:total]
	t.activity = time.Now()
	t.show(data)
	t.daemon.tidier.output(total)
	t.taps = slices.DeleteFunc(t.taps, func(tap *tap) bool { return !tap.write(data) })
	if replies := t.screen.TakeReplies(); len(replies) > 0 {
		_ = r.pty.input.write(replies, pressed, nil) // a program that reads no answers loses them
	}
	return total, nil
}

// drain reads the last words of a process that has exited, whatever the viewers' credit.
func (r *run) drain(t *terminal) {
	if r.pty == nil {
		r.piped.drain()
		return
	}
	_ = r.pty.raw.Control(func(fd uintptr) { // fails only if the pane has closed
		t.mu.Lock()
		defer t.mu.Unlock()
		for total := 0; total < maxDrain; {
			n, err := t.read(r, fd, wire.MaxChunk)
			if err != nil {
				return
			}
			total += n
		}
	})
}
