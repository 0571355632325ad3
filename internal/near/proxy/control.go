package proxy

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"tethermux/internal/near/control"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// requestTimeout bounds the read of a caller's first frame.
const requestTimeout = 5 * time.Second

// controlHandler serves one request on a goroutine of its own, and returns the reply. It may use the
// socket meanwhile. An error reaches the caller with its hint; control.ErrUnanswered sends no reply.
type controlHandler func(socket *wire.Socket, request wire.Frame) (wire.Frame, error)

// controlServer is the socket on which bridges and the user's other commands reach the proxy.
type controlServer struct {
	name, path string
	handlers   map[wire.Kind]controlHandler
	warn       func(error)
	panicked   func(what string, value any)

	listener *sock.Listener
	// restorer puts the socket back when a cleaner has removed it.
	restorer *syncutil.Repeater
	calls    sync.WaitGroup
}

// listen takes the socket, in place of an older proxy of the same name.
func (s *controlServer) listen() error {
	listener, err := sock.NewListener(s.path)
	if errors.Is(err, sock.ErrInUse) {
		_ = control.Evict(s.name) // the next try shows whether it worked
		listener, err = sock.NewListener(s.path)
	}
	if errors.Is(err, sock.ErrInUse) { // the older one is suspended
		_ = os.Remove(s.path) // as above
		listener, err = sock.NewListener(s.path)
	}
	if err != nil {
		return fault.New("set TETHERMUX_TMPDIR to a folder of your own on a local disk; the workspace keeps running", "listen for the viewer's panes: %w", err)
	}
	s.listener = listener
	s.restorer = syncutil.Repeat(sock.RestoreInterval, func() { _ = listener.Restore() }) // the next run tries again
	return nil
}

// serve starts to accept calls.
func (s *controlServer) serve() {
	s.calls.Go(func() {
		for {
			conn, err := s.listener.AcceptUnix()
			switch {
			case err == nil:
				s.calls.Go(func() { s.answer(conn) })
			case errors.Is(err, net.ErrClosed):
				return
			default: // out of descriptors
				s.warn(err)
				time.Sleep(firstBackoff)
			}
		}
	})
}

// close gives the socket up. Calls that have begun go on.
func (s *controlServer) close() {
	if s.listener != nil {
		s.restorer.Stop()
		s.listener.Close()
	}
}

func (s *controlServer) answer(conn *net.UnixConn) {
	socket := &wire.Socket{UnixConn: conn}
	defer conn.Close()
	defer socket.DropFiles()
	if _, err := sock.Peer(conn); err != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout)) // it fails only on a closed socket, as the read then does
	request, err := wire.ReadFrame(socket, nil)
	if err != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{}) // as above
	reply, err := s.call(socket, request)
	switch {
	case errors.Is(err, control.ErrUnanswered):
		return
	case errors.Is(err, control.ErrNoLink):
		reply = wire.Message(wire.KindRefusal, 0, wire.Refusal{Reason: wire.ReasonGone})
	case err != nil:
		reply = wire.Message(wire.KindRefusal, 0, wire.Refusal{Reason: wire.ReasonFailed, Message: err.Error(), Hint: fault.Hint(err)})
	}
	_ = wire.WriteFrame(conn, reply) // the caller may have left
}

func (s *controlServer) call(socket *wire.Socket, request wire.Frame) (reply wire.Frame, err error) {
	defer func() {
		if value := recover(); value != nil {
			s.panicked("a local pane or command", value)
			err = fault.New("the workspace goes on; try again", "the proxy had an internal error")
		}
	}()
	handle := s.handlers[request.Kind]
	if handle == nil {
		return reply, fault.New("detach and attach again", "the running proxy is older than this command")
	}
	return handle(socket, request)
}
