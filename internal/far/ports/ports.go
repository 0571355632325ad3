// Package ports serves the streams with which near reaches the host's TCP ports.
package ports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	dialTimeout = 30 * time.Second
	watchEvery  = 500 * time.Millisecond
	// listenGrace is how long a watched port has to appear, as a program may open its URL first.
	listenGrace = 10 * time.Second
)

// socket is a listening socket, with a process that holds it if that was asked for.
type socket struct {
	wire.Address
	pid int
}

// Dial serves wire.DialPort. Warn is told if the address cannot be reached.
func Dial(s *link.Stream, address wire.Address, warn func(string)) error {
	conn, err := connect(s.Context(), address)
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = fmt.Errorf("a forward cannot connect to %s: %w", address, cmp.Or(errors.Unwrap(op.Err), op.Err))
	}
	if err != nil {
		warn(err.Error())
		return wire.PortClosed.Because(err)
	}
	return link.Join(s, conn.(*net.TCPConn))
}

// connect does not look localhost up: many hosts files lack ::1, where some servers alone listen.
func connect(ctx context.Context, address wire.Address) (net.Conn, error) {
	dial := func(host string) (net.Conn, error) {
		dialer := net.Dialer{Timeout: dialTimeout}
		return dialer.DialContext(ctx, "tcp", wire.Address{Host: host, Port: address.Port}.String())
	}
	if address.Host != wire.Loopback {
		return dial(address.Host)
	}
	conn, err := dial("127.0.0.1")
	if err == nil {
		return conn, nil
	}
	if conn, err := dial("::1"); err == nil {
		return conn, nil
	}
	return nil, err
}

// List returns what the processes of a workspace listen on.
func List(workspace relay.WorkspaceID, paneOf func(pid int) relay.SurfaceID) ([]wire.Listener, error) {
	sockets, err := socketsOf(func(pid int) bool {
		// A server that has left its pane's session, or outlived the pane, still has the pane's environment.
		return paneOf(pid) != relay.NoSurface || procinfo.Getenv(pid, "TETHERMUX_WORKSPACE_ID") == string(workspace)
	})
	var listeners []wire.Listener
	for _, socket := range sockets {
		command, _ := procinfo.Describe(socket.pid)
		listeners = append(listeners, wire.Listener{Address: socket.Address, Pane: paneOf(socket.pid), Command: command})
	}
	slices.SortStableFunc(listeners, func(a, b wire.Listener) int { return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Host, b.Host)) })
	return slices.CompactFunc(listeners, func(a, b wire.Listener) bool { return a.Address == b.Address }), err
}

// Watch serves wire.WatchPort. It does not connect, which would use up a server that takes one request.
func Watch(s *link.Stream, watch wire.PortWatch) (none link.Empty, err error) {
	giveUp := time.Now().Add(max(listenGrace, watch.Grace))
	for {
		sockets, err := allSockets()
		if slices.ContainsFunc(sockets, func(s socket) bool { return s.Port == watch.Port }) {
			giveUp = time.Now().Add(watch.Grace)
		} else if err != nil || time.Now().After(giveUp) {
			return none, err
		}
		if !syncutil.Sleep(s.Context(), watchEvery) {
			return none, nil
		}
	}
}
