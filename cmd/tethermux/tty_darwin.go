package main

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// controllingTerminal returns the path of the pseudo-terminal that /dev/tty stands for, or "".
func controllingTerminal(int) string {
	self, err := unix.SysctlKinfoProc("kern.proc.pid", os.Getpid())
	if err != nil {
		return ""
	}
	path := fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(self.Eproc.Tdev)))
	var found unix.Stat_t
	if unix.Stat(path, &found) != nil || found.Rdev != self.Eproc.Tdev {
		return ""
	}
	return path
}
