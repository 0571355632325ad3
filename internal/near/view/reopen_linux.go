package view

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// reopen opens a terminal anew, so that making it non-blocking affects nobody else.
func reopen(fd int) (int, error) {
	return unix.Open("/proc/self/fd/"+strconv.Itoa(fd), unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
}
