// Package places says where a workspace keeps its files on the host, for the daemon and for the link process that looks for it.
package places

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// The ends of the names of a workspace's files, and the name of the log that all share.
const (
	JournalSuffix = ".journal"
	ScreensSuffix = ".screens"
	NoteSuffix    = ".conversation"
	DeathSuffix   = ".death"
	CrashLog      = "crash.log"
)

// protocolMark ends the name of a socket on which today's protocol is spoken.
const protocolMark = "p"

// Key stands for a workspace's name in file names. Daemons of every release must agree on it.
func Key(name string) string {
	h := fnv.New64a()
	h.Write([]byte(name))
	return fmt.Sprintf("%016x", h.Sum64())
}

// Socket returns the path at which a daemon that is started from here listens.
func Socket(name string) (string, error) {
	dir, err := sock.FarDir()
	return SocketIn(dir, name), err
}

// SocketIn returns the path of a workspace's socket in a folder.
func SocketIn(dir, name string) string {
	return filepath.Join(dir, wire.DaemonSocket+Key(name)+protocolMark)
}

// FindSocket returns where to look for a workspace's daemon first, and whether that is in a sandbox's folder.
func FindSocket(name string) (socket string, sandboxed bool, err error) {
	socket, err = Socket(name)
	if dir, exists := privateDir(name); exists && Missing(socket) {
		if info, statErr := os.Lstat(SocketIn(dir, name)); statErr == nil && info.Mode().Type() == fs.ModeSocket {
			return SocketIn(dir, name), true, nil
		}
	}
	return socket, false, err
}

func privateDir(name string) (dir string, exists bool) {
	dir = sock.PrivateDir(name)
	return dir, slices.Contains(sock.PrivateDirs(), dir)
}

// StateFiles returns a workspace's files of one kind on this node. A sandbox's folder counts only for its own name.
func StateFiles(name, suffix string) []string {
	dirs := login.StateDirs()
	if dir, exists := privateDir(name); exists {
		dirs = append(dirs, login.StateDirIn(dir))
	}
	return FilesIn(dirs, Key(name), suffix)
}

// OlderSocket returns where a daemon of an older release would listen, in place of this socket.
func OlderSocket(socket string) string { return strings.TrimSuffix(socket, protocolMark) }

// Missing reports whether it is known that nothing is at a path.
func Missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Agent is the symlink to the newest connection's forwarded SSH agent.
func Agent(socket string) string {
	return filepath.Join(filepath.Dir(socket), "a-"+strings.TrimPrefix(filepath.Base(socket), wire.DaemonSocket))
}

// StatePaths returns the places for one of a daemon's files, one in each folder.
func StatePaths(dirs []string, name, daemon, suffix string) (paths []string) {
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, Key(name)+"-"+daemon+suffix))
	}
	return paths
}

// FilesIn returns the paths in dirs whose names have the given start and end. It leaves out links and pipes, which a sandbox could plant.
func FilesIn(dirs []string, prefix, suffix string) (paths []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // a missing folder holds nothing
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), prefix) && strings.HasSuffix(e.Name(), suffix) && e.Type()&(fs.ModeSymlink|fs.ModeNamedPipe) == 0 {
				paths = append(paths, filepath.Join(dir, e.Name()))
			}
		}
	}
	return paths
}

// BinDir is the folder that holds this program and its `tmux` symlink.
func BinDir() string { return filepath.Dir(Program()) }

// Program is the path of this program.
func Program() string {
	self, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return self
}
