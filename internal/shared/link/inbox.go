package link

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

// Position counts the bytes that have been taken from an Outbox. It is not safe for concurrent use.
type Position uint64

// Fresh returns the part of data that no earlier stream has brought. offset is that of data, and is moved past it.
func (p *Position) Fresh(offset *uint64, data []byte) []byte {
	repeated := min(uint64(*p)-min(*offset, uint64(*p)), uint64(len(data)))
	*offset += uint64(len(data))
	*p = max(*p, Position(*offset))
	return data[repeated:]
}

// Inbox reads the bytes of an Outbox.
type Inbox struct {
	mu      sync.Mutex
	changed sync.Cond
	stream  *Stream
	// unread has the stream's messages, of the first of which so many bytes are consumed. offset is that of the next byte.
	unread   []Message
	consumed int
	offset   uint64
	taken    Position
	// ended is set once the end of the bytes has been read.
	ended, broken bool
}

// NewInbox returns an Inbox that waits for its first stream.
func NewInbox() *Inbox {
	in := &Inbox{}
	in.changed.L = &in.mu
	return in
}

// Offset returns how many bytes have been read.
func (in *Inbox) Offset() uint64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	return uint64(in.taken)
}

// Attach goes on with a stream that starts at an offset, in place of the one before. It fails if that would skip bytes.
func (in *Inbox) Attach(s *Stream, offset uint64) error {
	in.mu.Lock()
	if offset > uint64(in.taken) {
		in.mu.Unlock()
		return errors.New("some bytes never arrived")
	}
	in.stream, in.offset = s, offset
	in.unread, in.consumed = nil, 0 // No credit went back for these, so they come again.
	in.mu.Unlock()
	s.Push(func(m Message) error {
		in.mu.Lock()
		defer in.mu.Unlock()
		switch {
		case s != in.stream || m.IsEvent:
		case in.ended:
			s.Grant(m.Cost())
		default:
			in.unread = append(in.unread, Message{Payload: bytes.Clone(m.Payload)})
			in.changed.Broadcast()
		}
		return nil
	})
	return nil
}

// GiveUp makes a read fail with io.ErrUnexpectedEOF where it would wait for more.
func (in *Inbox) GiveUp() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.broken = true
	in.changed.Broadcast()
}

// Read implements io.Reader.
func (in *Inbox) Read(p []byte) (n int, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for n == 0 && len(p) > 0 {
		switch {
		case in.ended:
			return 0, io.EOF
		case len(in.unread) > 0:
			n = in.readLocked(p)
		case in.broken:
			return 0, io.ErrUnexpectedEOF
		default:
			in.changed.Wait()
		}
	}
	return n, nil
}

func (in *Inbox) readLocked(p []byte) int {
	m := in.unread[0]
	data := m.Payload[in.consumed:min(in.consumed+len(p), len(m.Payload))]
	in.consumed += len(data)
	if in.consumed == len(m.Payload) {
		in.unread[0] = Message{}
		in.unread, in.consumed = in.unread[1:], 0
		in.stream.Release(m.Cost())
	}
	if len(m.Payload) == 0 {
		in.ended = true
		in.stream.Grant(0)
	}
	return copy(p, in.taken.Fresh(&in.offset, data))
}

// Complete reports whether the end of the bytes has been read.
func (in *Inbox) Complete() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.ended
}
