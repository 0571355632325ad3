package termio

import "golang.org/x/sys/unix"

const (
	setModes    = unix.TIOCSETA
	countUnread = 0x4004667f // FIONREAD, which x/sys lacks here
	// MaxLine stays below the 1,024 bytes at which the kernel cuts a line in canonical mode.
	MaxLine = 900
)

// Modes returns a terminal's modes.
func Modes(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, unix.TIOCGETA) }
