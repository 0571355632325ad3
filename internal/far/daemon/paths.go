package daemon

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strings"

	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

const journalSuffix = ".journal"

// key stands for a workspace's name in file names. Daemons of every release must agree on it.
func key(name string) string {
	h := fnv.New64a()
	h.Write([]byte(name))
	return fmt.Sprintf("%016x", h.Sum64())
}

func socketPath(name string) (string, error) {
	dir, err := sock.FarDir()
	return filepath.Join(dir, wire.DaemonSocket+key(name)), err
}

// agentPath is the symlink to the newest connection's forwarded SSH agent.
func agentPath(socket string) string {
	return filepath.Join(filepath.Dir(socket), "a-"+strings.TrimPrefix(filepath.Base(socket), wire.DaemonSocket))
}

// statePaths returns the places for one of a daemon's files, one in each folder.
func statePaths(dirs []string, name, daemon, suffix string) (paths []string) {
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, key(name)+"-"+daemon+suffix))
	}
	return paths
}

// filesIn returns the paths in dirs whose names have the given start and end.
func filesIn(dirs []string, prefix, suffix string) (paths []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // a missing folder holds nothing
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), prefix) && strings.HasSuffix(e.Name(), suffix) {
				paths = append(paths, filepath.Join(dir, e.Name()))
			}
		}
	}
	return paths
}

// binDir is the folder that holds this program and its `tmux` symlink.
func binDir() string {
	self, err := os.Executable()
	if err != nil {
		self = os.Args[0]
	}
	return filepath.Dir(self)
}
