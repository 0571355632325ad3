package daemon

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// caller is the standard streams of a program that has called the daemon: a run of `tmux`, or a command of the user's.
type caller struct {
	stream *link.Stream
	// stdin and sizes carry what the caller sends, once wantStdin has been called.
	stdin    chan []byte
	sizes    chan wire.Size
	askStdin sync.Once
	unread   []byte
	atEnd    bool
}

func newCaller(s *link.Stream) *caller {
	s.Gather() // A quick command's output and its exit code then go in one write.
	return &caller{stream: s, stdin: make(chan []byte), sizes: make(chan wire.Size, 1)}
}

// wantStdin has the caller start to send its stdin.
func (c *caller) wantStdin() {
	c.askStdin.Do(func() {
		link.Post(c.stream, wire.CallEvent{WantStdin: true})
		go c.listen()
	})
}

// endInput has the caller keep the rest of its stdin for the next daemon.
func (c *caller) endInput() {
	c.wantStdin()
	link.Post(c.stream, wire.CallEvent{EndStdin: true})
}

// listen returns when the call ends.
func (c *caller) listen() {
	for m, err := c.stream.Next(); err == nil; m, err = c.stream.Next() {
		if m.IsEvent {
			// A caller that has lost its terminal has no size.
			if size, _ := link.Decode[wire.Size](m.Payload); size.Cols > 0 && size.Rows > 0 {
				syncutil.SendLatest(c.sizes, size)
			}
			continue
		}
		select {
		case c.stdin <- bytes.Clone(m.Payload):
		case <-c.stream.Context().Done():
		}
	}
}

// Read reads the caller's stdin.
func (c *caller) Read(p []byte) (int, error) {
	c.wantStdin()
	if len(c.unread) == 0 && !c.atEnd {
		select {
		case c.unread = <-c.stdin:
			c.atEnd = len(c.unread) == 0
		case <-c.stream.Context().Done():
			return 0, io.ErrUnexpectedEOF
		}
	}
	if c.atEnd {
		return 0, io.EOF
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// stderr writes to a caller's standard error.
type stderr struct{ stream *link.Stream }

func (w stderr) Write(p []byte) (n int, err error) {
	for chunk := range slices.Chunk(p, link.MaxChunk/2) {
		if err := link.Send(w.stream, wire.CallEvent{Stderr: chunk}); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}
