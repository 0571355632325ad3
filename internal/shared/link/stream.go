package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	// Window is the most bytes of one stream that may be sent and not yet read, as in OpenSSH.
	Window = 2 << 20
	// maxCredit keeps the sum of a peer's grants from overflowing.
	maxCredit = 1 << 30
	// maxQueued is the backlog at which a stream that is posted to fails.
	maxQueued = 8 << 20
	// writeChunk, with its header, fills a pipe and two SSH packets exactly.
	writeChunk = MaxChunk - headerSize
)

// message is what a stream sends as a whole. It may take several frames.
type message struct {
	kind    kind
	payload []byte
	// started is set once its credit is taken.
	started bool
}

// cost is the credit that a message takes. The header is included, so that empty ones are bounded too.
func cost(payload []byte) int { return headerSize + len(payload) }

// Stream is one call. One goroutine may read while others send, and any may close it.
type Stream struct {
	conn   *Conn
	id     uint32
	spec   Spec
	ctx    context.Context
	cancel context.CancelCauseFunc
	// room has a value when the queue has emptied or credit has come.
	room chan struct{}
	// request and reply are kept as they came.
	request, reply []byte

	// The connection's lock guards the rest.
	changed sync.Cond
	// ended is io.EOF after a reply.
	ended error
	// handler is set from the opening of a call until its request has come, and running from then until it returns.
	handler *Handler
	running bool

	class Class
	queue []message
	// queued is the cost of what has not left, and stays so when the call ends.
	queued int
	// waiting is set while the stream has a place in its class, and delayed from a message that could not leave at once until the queue is empty.
	waiting, delayed bool
	gathers          bool
	credit           int
	// posted and granted are totals of the cost of what was queued, and of the credit that has come.
	posted, granted uint64

	inbox inbox
}

func (c *Conn) addLocked(id uint32, spec Spec, credit, allowed int) *Stream {
	s := &Stream{conn: c, id: id, spec: spec, class: spec.Class, credit: credit, room: make(chan struct{}, 1)}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.changed.L = &c.mu
	s.inbox.allowed = allowed
	c.streams[id] = s
	return s
}

// isOwn reports whether this end is the caller.
func (s *Stream) isOwn() bool { return s.id%2 == s.conn.nextID%2 }

// Conn returns the connection that carries the call.
func (s *Stream) Conn() *Conn { return s.conn }

// Context ends with the call. What had arrived by then can still be read.
func (s *Stream) Context() context.Context { return s.ctx }

func (s *Stream) cancelWith(ctx context.Context) {
	stop := context.AfterFunc(ctx, func() { s.Fail(Cancelled.Because(context.Cause(ctx))) })
	context.AfterFunc(s.ctx, func() { stop() })
}

func (s *Stream) endLocked(err error) {
	if s.ended != nil {
		return
	}
	s.ended = err
	s.vacateLocked()
	s.conn.sender.remove(s)
	s.queue = nil
	delete(s.conn.streams, s.id)
	s.cancel(err)
	s.changed.Broadcast()
}

// Close cancels the call, unless it has ended.
func (s *Stream) Close() error {
	s.Fail(Cancelled)
	return nil
}

// Fail ends the call at once on both sides, with this error. What was still queued is dropped.
func (s *Stream) Fail(cause error) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.failLocked(cause)
}

func (s *Stream) failLocked(cause error) {
	if s.ended != nil {
		return
	}
	failure := encodeFailure(cause)
	if errors.Is(cause, io.EOF) { // Readers would take that for a reply.
		cause = decodeFailure(failure)
	}
	s.endLocked(cause)
	s.conn.sender.out.add(frame{kindFail, s.id, failure})
	s.conn.sender.out.flush()
}

// queueLocked keeps the payload until it is sent.
func (s *Stream) queueLocked(m message) {
	if s.queued > maxQueued {
		s.failLocked(ErrBacklog)
	}
	if len(m.payload) > s.spec.limit() { // The other side would end the whole connection for it.
		s.failLocked(fmt.Errorf("a message of %s is too large (the limit is %d bytes)", s.spec.Name, s.spec.limit()))
	}
	// A message that is never sent counts too, or an Outbox would take the credit for earlier ones to cover it.
	s.posted += uint64(cost(m.payload))
	if s.ended != nil {
		return
	}
	s.queued += cost(m.payload)
	s.queue = append(s.queue, m)
	s.conn.sender.add(s)
	s.conn.sender.schedule(s.gathers && m.kind == kindData)
	s.delayed = len(s.queue) > 0
}

// Post queues at most about MaxChunk bytes and never blocks. A stream on which too much is queued fails.
func (s *Stream) Post(data []byte) { s.post(kindData, data) }

func (s *Stream) post(k kind, payload []byte) (posted uint64) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.queueLocked(message{kind: k, payload: payload})
	if n := len(s.queue); n > 0 { // Most messages have left by now, and need no copy.
		s.queue[n-1].payload = bytes.Clone(s.queue[n-1].payload)
	}
	return s.posted
}

// send blocks until the message is on its way.
func (s *Stream) send(k kind, payload []byte) error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.queueLocked(message{kind: k, payload: payload})
	accepted := s.ended == nil
	err := s.drainLocked()
	if accepted && s.queued == 0 { // The reply to this very message may have come before we woke.
		return nil
	}
	return err
}

// Drain blocks until all that was queued is on its way. It fails if the call has ended.
func (s *Stream) Drain() error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	return s.drainLocked()
}

func (s *Stream) drainLocked() error {
	for len(s.queue) > 0 {
		s.changed.Wait()
	}
	if errors.Is(s.ended, io.EOF) {
		return io.ErrClosedPipe
	}
	return s.ended
}

// Write blocks while the stream has no credit, or more urgent ones have the connection.
func (s *Stream) Write(p []byte) (n int, err error) {
	for n < len(p) {
		chunk := p[n:min(n+writeChunk, len(p))]
		if err := s.send(kindData, chunk); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// CloseWrite gives the other side's Read io.EOF, after what was written.
func (s *Stream) CloseWrite() error { return s.send(kindData, nil) }

// SetClass changes how urgent the stream is, also for what it has queued. It reports whether that is nothing.
func (s *Stream) SetClass(class Class) (idle bool) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if class != s.class {
		s.conn.sender.remove(s)
		s.class = class
		s.conn.sender.add(s)
		s.conn.sender.schedule(true)
	}
	return len(s.queue) == 0
}

// Gather lets the stream's small writes wait a moment for others, so that they share a packet or a system call.
func (s *Stream) Gather() {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.gathers = true
}

// Room has a value when credit has come, or what had to wait has left. It is for a sender that only posts.
func (s *Stream) Room() <-chan struct{} { return s.room }

// Granted is the total of the credit that has come since the call began.
func (s *Stream) Granted() uint64 {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	return s.granted
}
