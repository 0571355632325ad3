package pane

import "golang.org/x/sys/unix"

const (
	getTermios  = unix.TIOCGETA
	setTermios  = unix.TIOCSETA
	countUnread = 0x4004667f // FIONREAD, which x/sys lacks here
	// maxLine stays below the 1,024 bytes at which the kernel cuts a line in canonical mode.
	maxLine = 900
)
