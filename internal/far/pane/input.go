package pane

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/far/saved"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/termio"
	"tethermux/relay"
)

const (
	// maxUnread is the most input that may wait for one process.
	maxUnread = 2 * relay.MaxRequest
	// editorStart is how long a shell gets to bring up its line editor, which takes lines of any length.
	editorStart = 3 * time.Second
	// lineEnds end or discard a line in canonical mode: return, newline, and Ctrl-C, -D and -U.
	lineEnds = "\r\n\x03\x04\x15"
)

var (
	errNoInput = errors.New("the pane has no terminal to type into")
	errUnread  = errors.New("the pane's program has not read what was typed before")
)

// source says where input comes from.
type source bool

const (
	pressed source = false // from a viewer or the screen: passed on as it is
	typed   source = true  // from a tmux call: never cut by the line limit
)

type queuedInput struct {
	data  []byte
	from  source
	taken func(n int)
}

// input writes to a PTY in order, and never blocks its callers.
type input struct {
	pty *ptyPair
	// store keeps the queue for the next daemon.
	store *saved.Store
	// editorBy is the time until which a line editor is expected.
	editorBy time.Time

	mu     sync.Mutex
	queue  []queuedInput
	unread int
	// column counts the bytes since the last line end. While the queue is not empty, only its writer uses it.
	column int
	// queued counts the bytes that have ever been in the queue.
	queued int

	// writing is held for each write from the queue, and guards delivered, which counts the bytes that have left it.
	writing   sync.Mutex
	delivered int
}

// write queues data. It calls taken, if that is set, with each number of bytes that has left the queue.
func (in *input) write(data []byte, from source, taken func(n int)) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.unread+len(data) > maxUnread {
		return errUnread
	}
	if len(in.queue) == 0 && (from == pressed || in.fitting(data) == len(data)) {
		n := rawio.TryWrite(in.pty.raw, data)
		in.advance(data[:n])
		data = data[n:]
		if taken != nil {
			taken(n)
		}
	}
	if len(data) > 0 {
		p := queuedInput{bytes.Clone(data), from, taken}
		in.store.Write(saved.Archived(in.key(in.queued), p.archive))
		in.enqueueLocked(p)
	}
	return nil
}

func (in *input) enqueueLocked(p queuedInput) {
	in.unread += len(p.data)
	in.queued += len(p.data)
	in.queue = append(in.queue, p)
	if len(in.queue) == 1 {
		go in.drain()
	}
}

func (p *queuedInput) archive(a *archive.Archive) {
	a.Bytes(&p.data)
	a.Bool((*bool)(&p.from))
}

func (in *input) archiveDelivered(a *archive.Archive) { archive.Int(a, &in.delivered) }

// key names input by the count of the bytes before it, so that the keys are in order.
func (in *input) key(start int) string { return fmt.Sprintf("%s%020d", in.keyPrefix(), start) }

// keyPrefix sets the run's keys apart from those of the run before, which may still be ending.
func (in *input) keyPrefix() string { return inputPrefix + in.pty.name + " " }

// deliveredKey says how far the queue has been written.
func (in *input) deliveredKey() string { return inputPrefix + in.pty.name }

// resume queues what the daemon before had not written yet.
func (in *input) resume() {
	in.mu.Lock()
	defer in.mu.Unlock()
	_, _ = in.store.Load(in.deliveredKey(), in.archiveDelivered) // its version is the record's
	in.queued = in.delivered
	for _, key := range in.store.Keys(in.keyPrefix()) {
		var p queuedInput
		_, _ = in.store.Load(key, p.archive) // as above
		start, _ := strconv.Atoi(strings.TrimPrefix(key, in.keyPrefix()))
		p.data = p.data[min(max(in.queued-start, 0), len(p.data)):]
		in.store.Write(saved.Change{Key: key})
		if len(p.data) > 0 {
			in.store.Write(saved.Archived(in.key(in.queued), p.archive))
			in.enqueueLocked(p)
		}
	}
}

// put writes bytes of the queue, and then extra ones that are not counted as such.
func (in *input) put(data []byte, extra ...byte) error {
	counted := len(data)
	if len(extra) > 0 {
		data = slices.Concat(data, extra)
	}
	var failure error
	err := in.pty.raw.Write(func(fd uintptr) (done bool) {
		in.writing.Lock()
		defer in.writing.Unlock()
		for len(data) > 0 {
			var n int
			if n, failure = syscall.Write(int(fd), data); failure != nil {
				return !errors.Is(failure, syscall.EAGAIN)
			}
			in.delivered += min(n, counted)
			data, counted = data[n:], max(counted-n, 0)
			in.store.Write(saved.Archived(in.deliveredKey(), in.archiveDelivered))
		}
		return true
	})
	return cmp.Or(err, failure)
}

func (in *input) drain() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queue) > 0 {
		p := in.queue[0]
		in.mu.Unlock()
		_ = in.deliver(p) // fails only once the run has ended
		if p.taken != nil {
			p.taken(len(p.data))
		}
		in.mu.Lock()
		in.store.Write(saved.Change{Key: in.key(in.queued - in.unread)})
		in.queue[0] = queuedInput{}
		in.queue = in.queue[1:]
		in.unread -= len(p.data)
	}
}

func (in *input) deliver(p queuedInput) error {
	for data := p.data; ; {
		n := len(data)
		if p.from == typed {
			n = in.fitting(data)
		}
		in.advance(data[:n])
		if err := in.put(data[:n]); err != nil || n == len(data) {
			return err
		}
		if err := in.breakLine(data[n]); err != nil {
			return err
		}
		data = data[n+1:]
	}
}

// fitting returns how much of data can be written before a line gets too long.
func (in *input) fitting(data []byte) int {
	for at, room := 0, max(termio.MaxLine-in.column, 0); ; room = termio.MaxLine {
		end := bytes.IndexAny(data[at:min(at+room+1, len(data))], lineEnds)
		if end < 0 {
			return min(at+room, len(data))
		}
		at += end + 1
	}
}

func (in *input) advance(data []byte) {
	if end := bytes.LastIndexAny(data, lineEnds); end >= 0 {
		in.column = len(data) - end - 1
	} else {
		in.column += len(data)
	}
}

// breakLine writes one more byte of a line that has reached the limit, and empties the kernel's line buffer.
func (in *input) breakLine(next byte) error {
	in.column = 0
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 100*time.Millisecond) {
		d, err := in.pty.discipline()
		switch {
		case err != nil:
			return err
		case d.unread > 0:
		case !d.canonical:
			return in.put([]byte{next})
		case time.Now().After(in.editorBy):
			// After a byte, the end-of-file character hands the line over as it is, and ends nothing.
			// An editor that started later would see it as a NUL, hence the wait.
			return in.put([]byte{next}, d.eof)
		}
		time.Sleep(pause)
	}
}
