// Package termio has the calls on a terminal that differ between Linux and macOS.
package termio

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// SetModes changes a terminal's modes at once.
func SetModes(fd int, modes *unix.Termios) error { return unix.IoctlSetTermios(fd, setModes, modes) }

// Unread returns how many bytes wait to be read, or 0 if that is not known.
func Unread(fd int) int {
	n, _ := unix.IoctlGetInt(fd, countUnread)
	return n
}

// AwaitInput reports whether a read has stopped blocking within the limit. It uses select, since macOS cannot poll a terminal.
func AwaitInput(fd int, limit time.Duration) (bool, error) {
	for {
		var readable unix.FdSet
		readable.Set(fd)
		n, err := unix.Select(fd+1, &readable, nil, nil, new(unix.NsecToTimeval(int64(limit))))
		if !errors.Is(err, unix.EINTR) {
			return n > 0, err
		}
	}
}
