// Package rawio reads and writes descriptors that never block, without telling the scheduler.
// Telling it wakes the runtime's monitor thread, which costs a keystroke more than the call does.
package rawio

import (
	"errors"
	"io"
	"syscall"
)

// maxUnannounced is the longest transfer that bypasses the scheduler. During heavy output the
// monitor thread must run, to preempt a goroutine that never blocks.
const maxUnannounced = 1024

// Read waits for bytes, as os.File's Read does.
func Read(conn syscall.RawConn, p []byte) (n int, err error) {
	closed := conn.Read(func(fd uintptr) bool {
		n, err = TryRead(fd, p)
		for errors.Is(err, syscall.EINTR) {
			n, err = TryRead(fd, p)
		}
		return !errors.Is(err, syscall.EAGAIN)
	})
	if closed != nil {
		return 0, closed
	}
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

// TryWrite writes as much of p as the descriptor takes at once, which for a nil conn is nothing. That spares
// a keystroke the hand-over to another goroutine. Errors are left for a later write to find.
func TryWrite(conn syscall.RawConn, p []byte) (n int) {
	if conn != nil {
		_ = conn.Write(func(fd uintptr) bool {
			n, _ = write(fd, p)
			return true
		})
	}
	return max(n, 0)
}
