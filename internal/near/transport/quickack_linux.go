package transport

import (
	"net"
	"syscall"

	"tethermux/internal/shared/rawio"
)

// loginReads is more reads than a login takes.
const loginReads = 40

// quickAck acknowledges the first packets at once. sshd has Nagle's algorithm on until a session
// starts, so a delayed acknowledgement would hold its next packet for 40 ms.
func quickAck(conn net.Conn) net.Conn {
	raw, _ := conn.(syscall.Conn).SyscallConn() // fails only for a nil connection
	return &quickAckConn{Conn: conn, raw: raw}
}

type quickAckConn struct {
	net.Conn
	raw   syscall.RawConn
	reads int
}

func (h *quickAckConn) Read(p []byte) (int, error) {
	if h.reads < loginReads {
		h.reads++
		// The kernel drops the option as it sees fit, so it is set before each read.
		_ = h.raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	}
	return rawio.Read(h.raw, p)
}

func (h *quickAckConn) Write(p []byte) (int, error) {
	n := rawio.TryWrite(h.raw, p)
	if n == len(p) {
		return n, nil
	}
	rest, err := h.Conn.Write(p[n:])
	return n + rest, err
}
