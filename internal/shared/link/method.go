package link

import (
	"cmp"
	"context"
	"errors"
	"io"
)

// Spec describes a method's stream.
type Spec struct {
	Name string
	// Class is the one in which both sides start to send.
	Class Class
	// Limit is the size of the largest event or reply. Zero means a little over MaxChunk.
	Limit int
}

// Method is something that one side can ask of the other.
type Method[Request, Reply any] Spec

// Call is the caller's end of a stream. The caller must Wait for it or Close it.
type Call[Reply any] struct{ *Stream }

// Start begins a call and never blocks. The callee may send credit bytes before it is granted more.
// A connection that has ended gives a call that has failed.
func (m Method[Request, Reply]) Start(c *Conn, request Request, credit int) Call[Reply] {
	return Call[Reply]{c.open(Spec(m), encode(request), credit)}
}

// Open begins a call that is cancelled when ctx ends. It returns once the request is on its way.
func (m Method[Request, Reply]) Open(ctx context.Context, c *Conn, request Request) Call[Reply] {
	call := m.Start(c, request, Window)
	call.cancelWith(ctx)
	_ = call.Drain() // The next read reports the same failure.
	return call
}

// Call sends a request and returns the reply.
func (m Method[Request, Reply]) Call(ctx context.Context, c *Conn, request Request) (Reply, error) {
	return m.Open(ctx, c, request).Wait()
}

// Wait skips whatever the callee still sends, and returns its reply.
func (c Call[Reply]) Wait() (reply Reply, err error) {
	for err == nil {
		_, err = c.Next()
	}
	if !errors.Is(err, io.EOF) {
		return reply, err
	}
	return decodeOrFail[Reply](c.Stream, c.reply)
}

// Handler serves one method.
type Handler struct {
	spec   Spec
	inline bool
	serve  func(s *Stream, request []byte) (reply []byte, err error)
}

// Handle returns a handler that runs serve on a goroutine of its own for each call. The call ends when serve returns.
// The stream's context ends if the caller gives up or the connection is lost.
func (m Method[Request, Reply]) Handle(serve func(*Stream, Request) (Reply, error)) Handler {
	return Handler{spec: Spec(m), serve: func(s *Stream, payload []byte) ([]byte, error) {
		request, err := decodeOrFail[Request](s, payload)
		if err != nil {
			return nil, err
		}
		reply, err := serve(s, request)
		if err != nil {
			return nil, err
		}
		return encode(reply), nil
	}}
}

// Inline returns the handler changed to run on the connection's reader, so that nothing more is read until it returns.
func (h Handler) Inline() Handler {
	h.inline = true
	return h
}

// Relay returns a handler that passes each call on, unread, to the connection that target returns.
func (spec Spec) Relay(target func() (*Conn, error)) Handler {
	return Handler{spec: spec, serve: func(in *Stream, request []byte) ([]byte, error) {
		conn, err := target()
		if err != nil {
			return nil, err
		}
		out := conn.open(spec, request, Window)
		out.cancelWith(in.ctx)
		defer out.Close()
		in.conn.handlers.Go(func() { _ = copyMessages(out, in) }) // The other direction reports the same failure.
		if err := copyMessages(in, out); !errors.Is(err, io.EOF) {
			return nil, err
		}
		return out.reply, nil
	}}
}

func copyMessages(to, from *Stream) error {
	for {
		m, err := from.Next()
		if err == nil {
			err = to.send(m.kind(), m.Payload)
		}
		if err != nil {
			return err
		}
	}
}

// Send sends an event, and blocks until that is on its way.
func Send[T any](s *Stream, event T) error { return s.send(kindEvent, encode(event)) }

// Post queues an event and never blocks. A stream on which too much is queued fails.
func Post[T any](s *Stream, event T) { s.post(kindEvent, encode(event)) }

// Receive returns the stream's next event, skipping any bytes. It returns io.EOF once the callee has replied.
func Receive[T any](s *Stream) (event T, err error) {
	for {
		m, err := s.Next()
		if err != nil {
			return event, err
		}
		if m.IsEvent {
			return decodeOrFail[T](s, m.Payload)
		}
	}
}

func decodeOrFail[T any](s *Stream, payload []byte) (T, error) {
	value, err := Decode[T](payload)
	if err != nil {
		s.conn.Fail(err)
	}
	return value, err
}

func (spec Spec) limit() int { return cmp.Or(spec.Limit, maxPayload) }

// held is the most that a callee holds of one call: its request, its credit, and a message that exceeds the credit.
func (spec Spec) held() int { return Window + 2*spec.limit() }
