package link

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"tethermux/internal/shared/syncutil"
)

// Message is a chunk of bytes or an event, as a stream receives it. Empty bytes say that no more follow.
type Message struct {
	IsEvent bool
	Payload []byte
}

func (m Message) kind() kind {
	if m.IsEvent {
		return kindEvent
	}
	return kindData
}

// Cost is the credit that the message took.
func (m Message) Cost() int { return cost(m.Payload) }

// inbox is the receiving half of a stream. The connection's lock guards it.
type inbox struct {
	// allowed is the credit that the other side has left, and owed has been freed but not yet returned.
	allowed, owed int
	partial       []byte
	unread        []Message
	push          func(Message) error

	// These belong to the stream's reader: the payload that Next last returned, and what Read has left of it.
	current, rest []byte
	atEnd         bool
}

// largeBuffers spare bulk data an allocation for each frame.
var largeBuffers = sync.Pool{New: func() any { return new([maxPayload]byte) }}

func keep(payload []byte) []byte {
	if len(payload) < maxPayload/4 || len(payload) > maxPayload {
		return bytes.Clone(payload)
	}
	return append(largeBuffers.Get().(*[maxPayload]byte)[:0], payload...)
}

// takeLocked acts on a frame of the stream. If that completes bytes or an event, it returns them as one frame.
func (s *Stream) takeLocked(f frame) (message frame, whole bool, err error) {
	in := &s.inbox
	switch {
	case f.kind == kindFail:
		s.endLocked(decodeFailure(f.payload))
		return f, false, nil
	case f.kind == kindCredit:
		return f, false, s.takeCreditLocked(f)
	case len(in.partial)+len(f.payload) > s.spec.limit():
		return f, false, fmt.Errorf("%w: a message of %s is too large", ErrProtocol, s.spec.Name)
	case f.kind == kindPart:
		in.partial = append(in.partial, f.payload...)
		return f, false, nil
	case in.partial != nil:
		f.payload = append(in.partial, f.payload...)
		in.partial = nil
	}
	switch {
	case f.kind == kindReply && s.isOwn():
		s.reply = bytes.Clone(f.payload)
		s.endLocked(io.EOF)
		return f, false, nil
	case f.kind != kindData && f.kind != kindEvent:
		return f, false, fmt.Errorf("%w: frame %d is out of place", ErrProtocol, f.kind)
	case in.allowed <= 0: // A message may exceed the credit, but not start without any.
		return f, false, fmt.Errorf("%w: more came than was asked for", ErrProtocol)
	}
	in.allowed -= cost(f.payload)
	return f, true, nil
}

func (s *Stream) takeCreditLocked(f frame) error {
	n, _, err := f.number()
	n = min(n, maxCredit)
	s.credit = min(s.credit+int(n), maxCredit)
	s.granted += n
	syncutil.TrySend(s.room, struct{}{})
	s.conn.sender.add(s)
	s.conn.sender.schedule(true)
	return err
}

// deliver gives a message to the call's handler as its request, or else to whatever reads the stream.
func (s *Stream) deliver(f frame) error {
	c := s.conn
	m := Message{IsEvent: f.kind == kindEvent, Payload: f.payload}
	c.mu.Lock()
	handler, push := s.handler, s.inbox.push
	switch {
	case s.ended != nil:
		handler, push = nil, nil
	case handler != nil:
		s.handler, s.running = nil, true
		s.releaseLocked(m.Cost())
	case push == nil:
		m.Payload = keep(m.Payload)
		s.inbox.unread = append(s.inbox.unread, m)
		s.changed.Broadcast()
	}
	c.mu.Unlock()
	switch {
	case push != nil:
		return push(m)
	case handler == nil:
	case handler.inline:
		c.serve(handler, s, m.Payload)
	default:
		request := bytes.Clone(m.Payload)
		c.handlers.Go(func() { c.serve(handler, s, request) })
	}
	return nil
}

// Next returns the next message, whose payload is valid until the next read. After the last one it returns
// io.EOF if the callee has replied, and otherwise the error that ended the call.
func (s *Stream) Next() (Message, error) {
	in := &s.inbox
	if cap(in.current) == maxPayload {
		largeBuffers.Put((*[maxPayload]byte)(in.current[:maxPayload]))
	}
	in.current = nil
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	for len(in.unread) == 0 {
		if s.ended != nil {
			return Message{}, s.ended
		}
		s.changed.Wait()
	}
	m := in.unread[0]
	in.unread[0] = Message{}
	in.unread = in.unread[1:]
	in.current = m.Payload
	s.releaseLocked(m.Cost())
	return m, nil
}

// Read reads the stream's bytes, and skips its events. It returns io.EOF only if the other side ended them on purpose.
func (s *Stream) Read(p []byte) (int, error) {
	if err := s.fill(); err != nil {
		return 0, err
	}
	n := copy(p, s.inbox.rest)
	s.inbox.rest = s.inbox.rest[n:]
	return n, nil
}

// WriteTo implements io.WriterTo, which saves io.Copy a buffer.
func (s *Stream) WriteTo(w io.Writer) (total int64, err error) {
	for err == nil {
		if err := s.fill(); errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
		var n int
		n, err = w.Write(s.inbox.rest)
		s.inbox.rest = s.inbox.rest[n:]
		total += int64(n)
	}
	return total, err
}

func (s *Stream) fill() error {
	in := &s.inbox
	for len(in.rest) == 0 {
		if in.atEnd {
			return io.EOF
		}
		m, err := s.Next()
		if err != nil {
			return err
		}
		if !m.IsEvent {
			in.rest = m.Payload
			in.atEnd = len(m.Payload) == 0
		}
	}
	return nil
}

// Push has each message given to take, in place of Next, which spares a key and its echo the change of goroutine.
// take runs on the connection's reader, so it must not block, nor keep the payload. An error ends the connection.
// No credit goes back but by Release or Grant.
func (s *Stream) Push(take func(Message) error) {
	for {
		s.conn.mu.Lock()
		early := s.inbox.unread
		s.inbox.unread = nil
		if len(early) == 0 {
			s.inbox.push = take
		}
		s.conn.mu.Unlock()
		if len(early) == 0 {
			return
		}
		for _, m := range early {
			if err := take(m); err != nil {
				s.conn.Fail(err)
				return
			}
		}
	}
}

// Release returns credit in large steps, or with the next pong, so that a key costs no extra frame.
func (s *Stream) Release(n int) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.releaseLocked(n)
}

// Grant gives the other side credit now, together with all that has been released.
func (s *Stream) Grant(n int) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.inbox.owed += n
	s.repayLocked()
	s.conn.sender.out.flush()
}

func (s *Stream) releaseLocked(n int) {
	s.inbox.owed += n
	// Credit that waits here is missing from the window, and on a distant link that costs as much speed.
	if s.inbox.owed >= Window/32 {
		s.repayLocked()
		s.conn.sender.out.flush()
	}
}

func (s *Stream) repayLocked() {
	if in := &s.inbox; in.owed > 0 && s.ended == nil {
		s.conn.sender.out.add(numberFrame(kindCredit, s.id, uint64(in.owed), ""))
		in.allowed += in.owed
		in.owed = 0
	}
}
