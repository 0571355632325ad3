// Package rawio writes to descriptors without waiting.
package rawio

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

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
