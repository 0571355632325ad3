package procinfo

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// environment has the arguments too, in the same form.
func environment(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid) // empty for another user's process
	return data
}

// Args returns a process's arguments, with its name first. It returns none for one that has ended.
func Args(pid int) []string {
	const countSize = 4
	data := environment(pid)
	if len(data) < countSize {
		return nil
	}
	// The count is followed by the program's path, padding, the arguments and the environment.
	_, rest, _ := strings.Cut(string(data[countSize:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:min(len(words), int(binary.NativeEndian.Uint32(data)))]
}
