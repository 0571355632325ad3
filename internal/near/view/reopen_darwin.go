package view

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// reopen opens a pseudo-terminal anew, so that making it non-blocking affects nobody else.
func reopen(fd int) (int, error) {
	var have, found unix.Stat_t
	if err := unix.Fstat(fd, &have); err != nil {
		return -1, err
	}
	path := fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(have.Rdev)))
	if unix.Stat(path, &found) != nil || found.Rdev != have.Rdev {
		return -1, unix.ENOENT
	}
	return unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
}
