package main

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// controllingTerminal returns the path of the pseudo-terminal that fd, which is /dev/tty, stands for, or "".
func controllingTerminal(fd int) string {
	const pseudoTerminals = 136
	device, err := unix.IoctlGetUint32(fd, unix.TIOCGDEV)
	if err != nil || unix.Major(uint64(device)) != pseudoTerminals {
		return ""
	}
	return fmt.Sprint("/dev/pts/", unix.Minor(uint64(device)))
}
