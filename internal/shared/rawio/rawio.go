// Package rawio reads and writes descriptors that never block.
package rawio

import (
	"errors"
	"io"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// TryRead is read(2).
func TryRead(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }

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
			n, _ = syscall.Write(int(fd), p)
			return true
		})
	}
	return max(n, 0)
}

// GrowPipe lets a pipe hold several frames, so that bulk data wakes its two ends less often.
// On any other descriptor, past the user's limit, or on macOS, which sizes its pipes itself, it does nothing.
func GrowPipe(fd int) {
	const setPipeSize = 1031 // F_SETPIPE_SZ
	if runtime.GOOS == "linux" {
		_, _ = unix.FcntlInt(uintptr(fd), setPipeSize, 256<<10)
	}
}
