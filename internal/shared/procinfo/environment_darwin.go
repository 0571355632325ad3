package procinfo

import "golang.org/x/sys/unix"

// environment has the arguments too, in the same form.
func environment(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid) // empty for another user's process
	return data
}
