//go:build unix

package main

import (
	"golang.org/x/sys/unix"
)

// nameTerminal puts the terminal's own device in place of /dev/tty on stdin and stdout, as `xargs -o` leaves them.
// tmux refuses /dev/tty, and macOS cannot poll it.
func nameTerminal() {
	var alias, have unix.Stat_t
	if unix.Stat("/dev/tty", &alias) != nil {
		return
	}
	for fd := range 2 {
		if unix.Fstat(fd, &have) != nil || have.Mode&unix.S_IFMT != unix.S_IFCHR || have.Rdev != alias.Rdev {
			continue
		}
		// If this fails, the viewer says what it cannot do.
		if own, err := unix.Open(controllingTerminal(fd), unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0); err == nil {
			_ = unix.Dup2(own, fd)
			_ = unix.Close(own)
		}
	}
}
