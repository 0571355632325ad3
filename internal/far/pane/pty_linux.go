package pane

import "golang.org/x/sys/unix"

const (
	getTermios  = unix.TCGETS
	setTermios  = unix.TCSETS
	countUnread = unix.TIOCINQ
	// maxLine stays below the 4,095 bytes at which the kernel cuts a line in canonical mode.
	maxLine = 4000
)
