package procinfo

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// RemovedListeners returns, by path, the pids of this user's processes that listen on a Unix socket whose file was removed.
// Only paths that start with prefix count.
func RemovedListeners(prefix string) map[string]int {
	const (
		flags     = 3
		inode     = 6
		listening = "00010000"
	)
	table, _ := os.ReadFile("/proc/net/unix") // without it, none is known
	paths := map[string]string{}
	for line := range strings.Lines(string(table)) {
		columns, rest, found := strings.Cut(strings.TrimSuffix(line, "\n"), " "+prefix)
		fields := strings.Fields(columns)
		if !found || len(fields) <= inode || fields[flags] != listening {
			continue
		}
		if _, err := os.Lstat(prefix + rest); err != nil {
			paths["socket:["+fields[inode]+"]"] = prefix + rest
		}
	}
	pids := map[string]int{}
	if len(paths) == 0 {
		return pids
	}
	liveProcesses(func(pid int) bool {
		dir := "/proc/" + strconv.Itoa(pid) + "/fd"
		open, _ := os.ReadDir(dir) // another user's cannot be read
		for _, fd := range open {
			target, _ := os.Readlink(filepath.Join(dir, fd.Name()))
			if path, listens := paths[target]; listens {
				pids[path] = pid
			}
		}
		return false
	})
	return pids
}
