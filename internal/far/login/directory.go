package login

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
)

// RealDir returns one path for all the ways to write a launch's directory. It does not run the profile.
func RealDir(s launch.Spec) string {
	dir := absoluteDir(s, os.Getenv("HOME"))
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return filepath.Clean(dir)
}

func absoluteDir(s launch.Spec, home string) string {
	dir := expandHome(s.Dir, home)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join("/", home, dir)
	}
	if rest, ok := strings.CutPrefix(s.Dir+"/", filepath.Clean(s.NearHome)+"/"); ok && filepath.IsAbs(s.NearHome) {
		if _, err := os.Stat(dir + "/."); err != nil {
			dir = filepath.Join("/", home, rest)
		}
	}
	return dir
}

func directory(s launch.Spec, home string) (string, error) {
	dir := absoluteDir(s, home)
	// Looking up "." takes the same permission as entering.
	_, err := os.Stat(dir + "/.")
	failed, _ := errors.AsType[*fs.PathError](err)
	switch {
	case failed == nil:
		return filepath.Clean(dir), nil
	case s.Dir == "":
		return "/", nil // as sshd does for a user with no home
	case errors.Is(err, syscall.ENOENT):
		return "", fault.New("create it, or give -C another; a relative path starts at the host's home",
			"%s: no such directory", dir)
	}
	return "", fault.New("give -C a directory that you can enter", "%s: %w", dir, failed.Err)
}
