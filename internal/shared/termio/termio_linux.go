package termio

import "golang.org/x/sys/unix"

const (
	getModes    = unix.TCGETS
	setModes    = unix.TCSETS
	countUnread = unix.TIOCINQ
	// MaxLine stays below the 4,095 bytes at which the kernel cuts a line in canonical mode.
	MaxLine = 4000
)
