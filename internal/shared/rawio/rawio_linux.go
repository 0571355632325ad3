package rawio

import (
	"syscall"
	"unsafe"
)

// TryRead is read(2).
func TryRead(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_READ, fd, p) }

func write(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_WRITE, fd, p) }

// WriteAt is pwrite(2), for a file that is in memory.
func WriteAt(fd int, p []byte, at int64) (int, error) {
	if len(p) > maxUnannounced {
		return syscall.Pwrite(fd, p, at)
	}
	n, _, errno := syscall.RawSyscall6(syscall.SYS_PWRITE64, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), uintptr(at), 0, 0)
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}

func transfer(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return -1, errno
	}
	if n > maxUnannounced {
		_, _, _ = syscall.Syscall(syscall.SYS_GETPID, 0, 0, 0) // only to wake the monitor
	}
	return int(n), nil
}

// GrowPipe lets a pipe hold several frames, so that bulk data wakes its two ends less often.
// On any other descriptor, or past the user's limit, it does nothing.
func GrowPipe(fd int) {
	const setPipeSize = 1031 // F_SETPIPE_SZ
	_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), setPipeSize, 256<<10)
}
