package link

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// maxCalls is how many calls a connection serves at once.
const maxCalls = 4096

// Options say how one end of a connection behaves.
type Options struct {
	// Accepted must be set on exactly one end, so that the two never choose the same stream number.
	Accepted bool
	// Paced keeps no more in flight than the network delivers promptly, so that nothing queues in front of a key.
	Paced bool
	// Compress compresses what this end sends while a paced connection is slow.
	Compress bool
	// Unbuffered reads nothing ahead, which Surrender needs.
	Unbuffered bool
	// MaxHeld, if set, bounds the bytes that the other side's calls may have this end hold, by refusing further calls.
	MaxHeld int
	// Begin, if set, is called by Dial before anything is read. It starts the calls whose answers may have come already.
	Begin func(*Conn)
	// Received, if set, is told of each number of bytes that has come.
	Received func(n int)
	// Panicked, if set, is called on the stack of a handler that panics. Its call fails, and the connection goes on.
	Panicked func(what string, value any)
}

// Conn is one end of a connection. It is safe for concurrent use.
type Conn struct {
	options   Options
	transport io.ReadWriteCloser
	ctx       context.Context
	cancel    context.CancelCauseFunc
	// closed is closed once the transport is.
	closed   chan struct{}
	handlers sync.WaitGroup
	liveness liveness

	// frames and inflater belong to the goroutine that reads.
	frames   frameReader
	inflater inflater

	// mu guards the rest, and every Stream.
	mu      sync.Mutex
	table   []Handler
	streams map[uint32]*Stream
	nextID  uint32
	// serving counts the other side's calls, and held the bytes that they may take.
	serving, held int
	sender        sender
}

// New takes over a transport. Nothing is read from it until Serve.
func New(transport io.ReadWriteCloser, o Options) *Conn {
	c := &Conn{options: o, transport: transport, closed: make(chan struct{}), streams: map[uint32]*Stream{}, nextID: 1}
	if o.Accepted {
		c.nextID = 2
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.liveness.init(c)
	c.frames.from = &c.liveness
	if !o.Unbuffered {
		c.frames.from = bufio.NewReader(&c.liveness)
	}
	c.sender.init(c)
	return c
}

// Dial returns a connection that is being served in the background until it is closed.
func Dial(transport io.ReadWriteCloser, o Options) *Conn {
	c := New(transport, o)
	if o.Begin != nil {
		o.Begin(c)
	}
	go c.Serve() //nolint:errcheck // Every call reports the same error.
	return c
}

// Handle sets the methods that this end serves from now on. A call of any other fails.
func (c *Conn) Handle(table ...Handler) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.table = table
}

// Serve reads until the connection ends, waits for the handlers, and returns why it ended.
func (c *Conn) Serve() error {
	c.ServeUntil(c.ctx)
	c.handlers.Wait()
	return c.Err()
}

// ServeUntil reads until the connection has ended, or a frame has ended ctx. A process that makes
// one call passes that call's context, and so needs no other goroutine.
func (c *Conn) ServeUntil(ctx context.Context) {
	for ctx.Err() == nil && c.ctx.Err() == nil {
		f, err := c.frames.next()
		if err == nil && f.kind == kindDeflated {
			f, err = c.inflater.open(f)
		}
		if err == nil {
			err = c.take(f)
		}
		if err != nil {
			c.Fail(err)
		}
	}
}

// Context ends with the connection.
func (c *Conn) Context() context.Context { return c.ctx }

// Err is nil until the connection has ended, and then wraps Lost.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// Fail ends the connection and all of its calls at once. It never blocks.
func (c *Conn) Fail(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failLocked(cause)
}

func (c *Conn) failLocked(cause error) {
	if c.ctx.Err() != nil {
		return
	}
	c.cancel(lost(cause))
	for _, s := range c.streams {
		s.endLocked(c.Err())
	}
	c.liveness.stopLocked()
	c.sender.out.idle.Broadcast()
	go func() { // Closing may wait for a child process.
		_ = c.transport.Close()
		close(c.closed)
	}()
}

// Close ends the connection after writing the frames that are ready, for which it waits at most so long.
func (c *Conn) Close(timeout time.Duration) {
	c.mu.Lock()
	c.sender.out.awaitIdle(timeout)
	c.failLocked(net.ErrClosed)
	c.mu.Unlock()
	<-c.closed
}

func (c *Conn) open(spec Spec, request []byte, credit int) *Stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.addLocked(c.nextID, spec, Window, credit)
	c.nextID += 2
	if c.ctx.Err() != nil {
		s.endLocked(c.Err())
		return s
	}
	c.sender.out.add(numberFrame(kindOpen, s.id, uint64(credit), spec.Name))
	s.queueLocked(message{kind: kindEvent, payload: request})
	return s
}

// take acts on one frame. An error ends the connection.
func (c *Conn) take(f frame) error {
	c.mu.Lock()
	s := c.streams[f.stream]
	var whole bool
	var err error
	switch {
	case f.kind == kindOpen:
		err = c.acceptLocked(f)
	case f.kind == kindPing:
		c.answerPingLocked(f)
	case f.kind == kindPong:
		err = c.sender.takePong(f)
	case s != nil: // Otherwise the frame has crossed the end of its call.
		f, whole, err = s.takeLocked(f)
	}
	c.mu.Unlock()
	if whole {
		return s.deliver(f)
	}
	return err
}

// answerPingLocked also returns the credit that is owed, so that a writer soon learns which of its bytes were taken.
func (c *Conn) answerPingLocked(ping frame) {
	for _, s := range c.streams {
		s.repayLocked()
	}
	c.sender.out.add(frame{kindPong, 0, ping.payload})
	c.sender.out.flush()
}

func (c *Conn) acceptLocked(f frame) error {
	credit, name, err := f.number()
	if err != nil || f.stream == 0 || f.stream%2 == c.nextID%2 || c.streams[f.stream] != nil {
		return fmt.Errorf("%w: stream %d cannot be opened", ErrProtocol, f.stream)
	}
	at := slices.IndexFunc(c.table, func(h Handler) bool { return h.spec.Name == string(name) })
	switch {
	case at < 0:
		err = fmt.Errorf("the method %.40q is not served here", name)
	case c.serving >= maxCalls, c.options.MaxHeld > 0 && c.held+c.table[at].spec.held() > c.options.MaxHeld:
		err = fmt.Errorf("the connection carries too many calls (%d are under way)", c.serving)
	default:
		c.serving++
		c.held += c.table[at].spec.held()
		s := c.addLocked(f.stream, c.table[at].spec, int(min(credit, maxCredit)), Window)
		s.handler = &c.table[at]
		return nil
	}
	c.sender.out.add(frame{kindFail, f.stream, encodeFailure(err)})
	c.sender.out.flush()
	return nil
}

// serve runs a handler, and sends its result after whatever it has queued.
func (c *Conn) serve(h *Handler, s *Stream, request []byte) {
	reply, err := c.callHandler(h, s, request)
	c.mu.Lock()
	defer c.mu.Unlock()
	s.running = false
	s.vacateLocked()
	if err != nil {
		s.queueLocked(message{kind: kindFail, payload: encodeFailure(err)})
	} else {
		s.queueLocked(message{kind: kindReply, payload: reply})
	}
}

// vacateLocked stops counting a call of the other side's, once it has ended and its handler has returned.
func (s *Stream) vacateLocked() {
	if s.ended != nil && !s.running && !s.isOwn() {
		s.conn.serving--
		s.conn.held -= s.spec.held()
	}
}

func (c *Conn) callHandler(h *Handler, s *Stream, request []byte) (reply []byte, err error) {
	defer func() {
		if c.options.Panicked == nil {
			return
		}
		if value := recover(); value != nil {
			c.options.Panicked("a call of "+h.spec.Name, value)
			err = errors.New("a bug ended this call; the workspace runs on")
		}
	}()
	s.request = request
	return h.serve(s, request)
}

// Surrender lets another process take the place of this end. It is for an inline handler on an unbuffered connection
// with no other call under way. That process reads the returned bytes, which start this call again, and then the transport.
// If it does not take over, this end can go on.
func (s *Stream) Surrender(timeout time.Duration) []byte {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.conn.sender.out.awaitIdle(timeout)
	frames := numberFrame(kindOpen, s.id, uint64(s.credit), s.spec.Name).append(nil)
	for part := range slices.Chunk(s.request, MaxChunk) {
		frames = frame{kindPart, s.id, part}.append(frames)
	}
	return frame{kindEvent, s.id, nil}.append(frames)
}

// AwaitAnswered waits at most so long until the calls of a method that are under way have ended.
func (c *Conn) AwaitAnswered(method string, limit time.Duration) {
	c.mu.Lock()
	streams := slices.Collect(maps.Values(c.streams))
	c.mu.Unlock()
	expired := time.After(limit)
	for _, s := range streams {
		if s.spec.Name != method {
			continue
		}
		select {
		case <-s.ctx.Done():
		case <-expired:
			return
		}
	}
}
