package proxy

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"tethermux/internal/near/client"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// controlServer is the socket on which bridges and the user's other commands reach the proxy.
type controlServer struct {
	name, path string
	// handlers returns the methods for one connection.
	handlers func(*sock.Receiver) []link.Handler
	warn     func(error)
	panicked func(what string, value any)

	listener *sock.Listener
	// restorer puts the socket back when a cleaner has removed it.
	restorer *syncutil.Repeater
	calls    sync.WaitGroup
	// ended ends once the proxy has nothing more to answer.
	ended context.Context
	end   context.CancelFunc
}

// listen takes the socket, in place of an older proxy of the same name.
func (s *controlServer) listen() error {
	listener, err := sock.NewListener(s.path)
	if errors.Is(err, sock.ErrInUse) {
		_, _ = client.AskProxy(s.name, wire.Evict, link.Empty{}) // The next try shows whether that worked.
		listener, err = sock.NewListener(s.path)
	}
	if errors.Is(err, sock.ErrInUse) { // The older proxy is suspended, and so cannot leave.
		_ = os.Remove(s.path) // The next try shows whether that worked.
		listener, err = sock.NewListener(s.path)
	}
	if err != nil {
		return fault.New("set TETHERMUX_TMPDIR to a folder of your own on a local disk; the workspace keeps running", "listen for the viewer's panes: %w", err)
	}
	s.listener = listener
	s.restorer = syncutil.Repeat(sock.RestoreInterval, func() { _ = listener.Restore() }) // After a failure, the next run tries again.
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
			default: // The process may be out of descriptors.
				s.warn(err)
				time.Sleep(wire.FirstBackoff)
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

// wait gives the calls that are under way a moment to send their answers, and then ends their connections.
func (s *controlServer) wait() {
	late := time.AfterFunc(wire.CloseTimeout, s.end)
	defer late.Stop()
	s.calls.Wait()
}

func (s *controlServer) answer(unix *net.UnixConn) {
	socket := &sock.Receiver{UnixConn: unix}
	defer socket.DropFiles()
	conn := link.New(socket, link.Options{Accepted: true, Panicked: s.panicked})
	defer conn.Close(0)
	if _, err := sock.Peer(unix); err != nil {
		return
	}
	defer context.AfterFunc(s.ended, func() { conn.Fail(net.ErrClosed) })()
	conn.Handle(s.handlers(socket)...)
	_ = conn.Serve() // Every caller leaves in the end.
}
