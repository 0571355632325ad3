package procinfo

import (
	"os"
	"strconv"
	"strings"
)

func environment(pid int) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // empty for another user's process
	return data
}

// Args returns a process's arguments, with its name first. It returns none for one that has ended.
func Args(pid int) []string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline") // empty for a process that has ended
	if len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimRight(string(data), "\x00"), "\x00")
}
