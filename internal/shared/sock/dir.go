// Package sock keeps Unix sockets where only their user can reach them, and checks who is at
// the other end.
package sock

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"tethermux/internal/shared/fault"
)

const (
	// MaxPath is the longest socket path on macOS; Linux allows four bytes more.
	MaxPath = 103
	// MaxName is the length of socket name that always fits in FarDir and NearDir.
	MaxName = 32

	prefix  = "tethermux-"
	dirHint = "set TETHERMUX_TMPDIR to a short path on a local disk"
)

// FarDir returns the folder for daemons' sockets, and makes it if need be. Users of one uid
// with different homes get different folders.
func FarDir() (string, error) {
	if dir := Sandbox(); dir != "" {
		return dir, nil
	}
	return userDir('f', os.Getenv("HOME"))
}

// NearDir returns the folder for proxies' sockets, and makes it if need be. Names are bound to
// workspaces in the state folder, so each of those has its own.
func NearDir() (string, error) {
	key := os.Getenv("XDG_STATE_HOME")
	home := os.Getenv("HOME")
	if !filepath.IsAbs(key) || filepath.Clean(key) == filepath.Join(home, ".local/state") {
		key = home
	}
	return userDir('n', key)
}

// Ours reports whether a path has the shape of a socket in FarDir or NearDir. It does no I/O.
func Ours(path string) bool {
	uid, ok := strings.CutPrefix(filepath.Base(filepath.Dir(filepath.Dir(path))), prefix)
	return ok && uid != "" && strings.Trim(uid, "0123456789") == ""
}

// userDir leaves TMPDIR and XDG_RUNTIME_DIR alone: they differ from login to login, may be
// long, and may be removed at logout, while a daemon has to be found again.
func userDir(side byte, key string) (string, error) {
	bases := []string{"/tmp", "/var/tmp", "/dev/shm"}
	if base := os.Getenv("TETHERMUX_TMPDIR"); base != "" {
		bases = []string{base}
	}
	hash := fnv.New32a()
	_, _ = fmt.Fprint(hash, filepath.Clean(key), memoryDevice(key))
	return firstUsable(bases, fmt.Sprintf("%c%08x", side, hash.Sum32()))
}

// memoryDevice tells apart homes that are in memory: containers that share /tmp each have their
// own under one path. Other file systems may change their number when they are mounted again.
func memoryDevice(path string) string {
	for ; filepath.IsAbs(path) && path != "/"; path = filepath.Dir(path) {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			if inMemory(path) {
				return fmt.Sprint(stat.Dev)
			}
			break
		}
	}
	return ""
}

func firstUsable(bases []string, leaf string) (string, error) {
	user := prefix + strconv.Itoa(os.Geteuid())
	// A folder that is in use wins, even if a better place has become usable since.
	for i, base := range bases {
		if checkPrivate(filepath.Join(base, user)) == nil && checkPrivate(filepath.Join(base, user, leaf)) == nil {
			bases = slices.Concat(bases[i:i+1], bases)
			break
		}
	}
	var first error
	for _, base := range bases {
		dir := filepath.Join(base, user, leaf)
		err := makeDir(base, dir)
		if err == nil {
			return dir, nil
		}
		if first == nil {
			first = err
		}
	}
	return "", fault.New(dirHint, "no folder for sockets: %w", first)
}

func makeDir(base, dir string) error {
	switch {
	case !filepath.IsAbs(base):
		return fmt.Errorf("%s is not an absolute path", base)
	case strings.Contains(base, ","):
		return fmt.Errorf("%s has a comma, which would end the path in $TMUX", base)
	case len(dir)+1+MaxName > MaxPath:
		return fmt.Errorf("%s is too long a path", base)
	case onNetwork(base):
		return fmt.Errorf("%s is on a network file system", base)
	}
	for _, path := range []string{filepath.Dir(dir), dir} {
		if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := checkPrivate(path); err != nil {
			return err
		}
	}
	return nil
}

// checkPrivate checks that path is a real folder, ours, and closed to everyone else.
func checkPrivate(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return fmt.Errorf("%s is a symbolic link", path)
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", path)
	case stat == nil || int(stat.Uid) != os.Geteuid():
		return fmt.Errorf("%s belongs to another user", path)
	case info.Mode().Perm() != 0o700:
		return fmt.Errorf("%s has mode %04o, not 0700", path, info.Mode().Perm())
	}
	return nil
}
