// Package rawio reads and writes descriptors that never block, without telling the scheduler.
// Telling it wakes the runtime's monitor thread, which costs a keystroke more than the call does.
package rawio

import (
	"errors"
	"io"
	"syscall"
)

// small is the longest transfer that the scheduler does not hear of. Under a flood the
// monitor must be awake, to take the processor from a goroutine that never waits.
const small = 1024

// Read waits for bytes, as os.File's Read does.
func Read(conn syscall.RawConn, p []byte) (n int, err error) {
	if closed := conn.Read(func(fd uintptr) bool {
		for n, err = TryRead(fd, p); errors.Is(err, syscall.EINTR); {
			n, err = TryRead(fd, p)
		}
		return !errors.Is(err, syscall.EAGAIN)
	}); closed != nil {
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
