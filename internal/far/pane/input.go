package pane

import (
	"bytes"
	"errors"
	"sync"
	"time"

	"tethermux/internal/shared/rawio"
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
	// editorBy is the time until which a line editor is expected.
	editorBy time.Time

	mu     sync.Mutex
	queue  []queuedInput
	unread int
	// column counts the bytes since the last line end. While the queue is not empty, only its writer uses it.
	column int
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
		in.unread += len(data)
		in.queue = append(in.queue, queuedInput{bytes.Clone(data), from, taken})
		if len(in.queue) == 1 {
			go in.drain()
		}
	}
	return nil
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
		if _, err := in.pty.master.Write(data[:n]); err != nil || n == len(data) {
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
	for at, room := 0, max(maxLine-in.column, 0); ; room = maxLine {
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
			_, err = in.pty.master.Write([]byte{next})
			return err
		case time.Now().After(in.editorBy):
			// After a byte, the end-of-file character hands the line over as it is, and ends nothing.
			// An editor that started later would see it as a NUL, hence the wait.
			_, err = in.pty.master.Write([]byte{next, d.eof})
			return err
		}
		time.Sleep(pause)
	}
}
