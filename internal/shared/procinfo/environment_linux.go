package procinfo

import (
	"os"
	"strconv"
)

func environment(pid int) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // empty for another user's process
	return data
}
