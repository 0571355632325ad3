package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"tethermux/internal/shared/fault"
)

// StreamError is the reason that the peer gave for failing a stream, safe to print.
type StreamError string

func (e StreamError) Error() string { return string(e) }

// Stream is a two-way byte stream on a link, with credit of its own, so that a reader that stalls
// holds up nothing else. One goroutine may read while another writes, and any may close.
type Stream struct {
	mux    *Mux
	id     uint32
	header []byte
	done   chan struct{}

	// The Mux's lock guards the rest.
	changed  sync.Cond
	unread   bytes.Buffer
	owed     int // bytes read since the last credit was sent
	credit   int
	gotEnd   bool
	sentEnd  bool
	finished error
}

// serve keeps a panic in a service from ending the workspace.
func (s *Stream) serve(service func(*Stream) error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Fail(fmt.Errorf("internal error on the host: %v", cause))
		}
	}()
	s.Fail(service(s))
}

func (s *Stream) handleLocked(f Frame) error {
	defer s.changed.Broadcast()
	switch f.Kind {
	case KindStreamData:
		if s.gotEnd || s.unread.Len()+s.owed+len(f.Payload) > streamWindow {
			return fmt.Errorf("%w: a stream overruns its credit or its end", ErrProtocol)
		}
		s.unread.Write(f.Payload)
	case KindStreamCredit:
		n, _, err := f.Number()
		if err != nil || n > uint64(streamWindow-s.credit) {
			return fmt.Errorf("%w: a stream gets credit that it did not use", ErrProtocol)
		}
		s.credit += int(n)
	case KindStreamEnd:
		s.gotEnd = true
	default:
		if len(f.Payload) > 0 {
			s.finishLocked(StreamError(fault.Text(string(f.Payload[:min(len(f.Payload), maxReason)]))))
			break
		}
		s.gotEnd = true
		s.finishLocked(io.ErrClosedPipe)
	}
	return nil
}

func (s *Stream) finishLocked(err error) {
	s.finished = err
	delete(s.mux.streams, s.id)
	close(s.done)
	s.changed.Broadcast()
	s.mux.room.Broadcast()
}

// Done is closed when either side has closed the stream, or its link has ended. What had
// arrived by then can still be read.
func (s *Stream) Done() <-chan struct{} { return s.done }

// Read returns io.EOF only if the peer ended its data on purpose. Otherwise the data is followed
// by a StreamError, ErrLinkDown or, after our own Close, net.ErrClosed.
func (s *Stream) Read(p []byte) (int, error) {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	if err := s.awaitDataLocked(); err != nil {
		return 0, err
	}
	n, _ := s.unread.Read(p)
	s.creditLocked(n)
	return n, nil
}

// take is Read without the copy: it swaps all that has arrived for the bytes of the last take.
func (s *Stream) take(last []byte) ([]byte, error) {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	s.creditLocked(len(last))
	if err := s.awaitDataLocked(); err != nil {
		return nil, err
	}
	data := s.unread.Bytes()
	s.unread = *bytes.NewBuffer(last[:0])
	return data, nil
}

func (s *Stream) awaitDataLocked() error {
	for s.unread.Len() == 0 {
		switch {
		case s.gotEnd:
			return io.EOF
		case s.finished != nil:
			return s.finished
		}
		s.changed.Wait()
	}
	return nil
}

func (s *Stream) creditLocked(n int) {
	s.owed += n
	if s.owed >= streamWindow/4 && s.finished == nil {
		s.mux.conn.SendNumber(KindStreamCredit, s.id, uint64(s.owed), nil)
		s.owed = 0
	}
}

// Write blocks while the stream has no credit, or more data would delay the link's other frames.
func (s *Stream) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var sent int
		sent, err = s.writeFrame(p[n:])
		n += sent
	}
	return n, err
}

func (s *Stream) writeFrame(p []byte) (int, error) {
	m := s.mux
	m.mu.Lock()
	for s.credit == 0 && s.writeErrorLocked() == nil {
		s.changed.Wait()
	}
	m.mu.Unlock()
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
		m.conn.awaitShortQueue()
	case <-s.done:
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.pacer.room() == 0 && s.writeErrorLocked() == nil {
		m.room.Wait()
	}
	if err := s.writeErrorLocked(); err != nil {
		return 0, err
	}
	n := min(len(p), s.credit, m.pacer.room())
	s.credit -= n
	m.pacer.send(n, time.Now())
	m.conn.Send(Frame{Kind: KindStreamData, Stream: s.id, Payload: p[:n]})
	return n, nil
}

func (s *Stream) writeErrorLocked() error {
	if s.finished == nil && s.sentEnd {
		return io.ErrClosedPipe
	}
	return s.finished
}

// CloseWrite gives the peer io.EOF after what was written. Reading goes on.
func (s *Stream) CloseWrite() error {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	if err := s.writeErrorLocked(); err != nil {
		return err
	}
	s.sentEnd = true
	s.changed.Broadcast()
	s.mux.conn.Send(Frame{Kind: KindStreamEnd, Stream: s.id})
	return nil
}

// Close ends both directions. The peer still reads what was written, and then io.EOF.
func (s *Stream) Close() error {
	s.Fail(nil)
	return nil
}

// Fail is Close, but a non-nil cause reaches the peer as a StreamError in place of io.EOF.
func (s *Stream) Fail(cause error) {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	if s.finished != nil {
		return
	}
	f := Frame{Kind: KindStreamClose, Stream: s.id}
	if cause != nil {
		f.Payload = []byte(cause.Error())
	}
	s.mux.conn.Send(f)
	s.finishLocked(net.ErrClosed)
}

// HalfCloser is a connection whose directions end one by one, as a TCP or Unix connection's do.
type HalfCloser interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Join copies both ways between a stream and a connection, passing on each direction's end, and
// then closes both. It returns the error that cut the stream's data short, if any.
func Join(s *Stream, conn HalfCloser) error {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		s.sendFrom(conn)
	}()
	// If conn takes no more, its answer may still be on the way.
	writeErr, readErr := s.deliverTo(conn)
	if readErr == nil {
		if writeErr == nil {
			_ = conn.CloseWrite()
		}
		select {
		case <-sent:
		case <-s.done:
		}
	} else if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // a reset, so that cut data does not pass for whole
	}
	_ = s.Close()
	_ = conn.Close()
	<-sent
	return readErr
}

func (s *Stream) sendFrom(from io.Reader) {
	buf := make([]byte, maxStreamFrame/4)
	for {
		n, err := from.Read(buf)
		if _, closed := s.Write(buf[:n]); closed != nil {
			return
		}
		if errors.Is(err, io.EOF) {
			_ = s.CloseWrite()
			return
		}
		if err != nil {
			s.Fail(err)
			return
		}
		if n == len(buf) && n < maxStreamFrame { // only a busy connection pays for a large buffer
			buf = make([]byte, 4*maxStreamFrame)
		}
	}
}

func (s *Stream) deliverTo(to io.Writer) (writeErr, readErr error) {
	var data []byte
	for writeErr == nil {
		data, readErr = s.take(data)
		if errors.Is(readErr, io.EOF) {
			return nil, nil
		}
		if readErr != nil {
			return nil, readErr
		}
		_, writeErr = to.Write(data)
	}
	return writeErr, nil
}
