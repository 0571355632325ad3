package termio

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	setModes    = unix.TCSETS
	countUnread = unix.TIOCINQ
	// MaxLine stays below the 4,095 bytes at which the kernel cuts a line in canonical mode.
	MaxLine = 4000
)

// Modes returns a terminal's modes. It is called for each key, so it bypasses the scheduler as package rawio does.
func Modes(fd int) (*unix.Termios, error) {
	modes := new(unix.Termios)
	if _, _, errno := unix.RawSyscall(unix.SYS_IOCTL, uintptr(fd), unix.TCGETS, uintptr(unsafe.Pointer(modes))); errno != 0 {
		return nil, errno
	}
	return modes, nil
}
