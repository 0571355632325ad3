package link

import (
	"context"
	"errors"
	"io"
	"net"
)

// Join copies both ways between a stream and a TCP connection, and passes on the end of each direction.
// It closes the connection and returns when both have ended or the stream has failed, with the error of the latter.
// The caller of the stream must then Wait, since the callee may still be delivering its bytes.
func Join(s *Stream, conn *net.TCPConn) error {
	reset := func() {
		_ = conn.SetLinger(0) // Data that was cut short must not pass for whole.
		_ = conn.Close()
	}
	// A peer that has stopped reading would otherwise keep the connection and its buffers for good.
	defer context.AfterFunc(s.ctx, func() {
		if !errors.Is(context.Cause(s.ctx), io.EOF) {
			reset()
		}
	})()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		sendFrom(s, conn)
	}()
	// If the connection takes no more, its answer may still be on the way.
	if _, err := s.WriteTo(conn); err == nil {
		_ = conn.CloseWrite()
	}
	select {
	case <-sent:
	case <-s.ctx.Done():
	}
	err := context.Cause(s.ctx)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if err != nil {
		reset()
	}
	_ = conn.Close()
	<-sent
	return err
}

func sendFrom(s *Stream, from io.Reader) {
	buf := make([]byte, writeChunk/4)
	for {
		n, err := from.Read(buf)
		if _, ended := s.Write(buf[:n]); ended != nil {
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
		if n == len(buf) && n < writeChunk { // Only a busy connection pays for a large buffer.
			buf = make([]byte, 2*writeChunk)
		}
	}
}
