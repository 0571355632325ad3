// Package login knows the far host as it is: its user, shells, terminal types and processes.
package login

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
)

// account is what sshd would have put in the environment. Other pipes may not have.
type account struct{ name, home, shell string }

func currentAccount() account {
	a := account{os.Getenv("USER"), os.Getenv("HOME"), os.Getenv("SHELL")}
	if a.name == "" || a.home == "" || a.shell == "" {
		passwd, _ := os.ReadFile("/etc/passwd")
		listed := findAccount(string(passwd), os.Getuid())
		a = account{cmp.Or(a.name, listed.name), cmp.Or(a.home, listed.home, "/"), cmp.Or(a.shell, listed.shell)}
	}
	// Containers often run as a user who is not meant to log in.
	if environ.Executable(a.shell) != nil || slices.Contains([]string{"nologin", "false"}, filepath.Base(a.shell)) {
		a.shell = "/bin/sh"
	}
	return a
}

func findAccount(passwd string, uid int) account {
	for line := range strings.SplitSeq(passwd, "\n") {
		if f := strings.Split(line, ":"); len(f) == 7 && f[2] == strconv.Itoa(uid) {
			return account{f[0], f[5], f[6]}
		}
	}
	return account{}
}

// StateDir returns the folder for journals, and makes it if need be. It is named after the
// host, since several may share a home. With a read-only home it is beside the sockets.
func StateDir() (string, error) {
	dir := homeStateDir()
	err := makeWritable(dir)
	if err == nil {
		return dir, nil
	}
	if sockets, failed := sock.FarDir(); failed == nil {
		if spare := filepath.Join(sockets, "state"); makeWritable(spare) == nil {
			return spare, nil
		}
	}
	return "", fault.New("make that folder writable, or free some space", "no folder for journals: %w", err)
}

func homeStateDir() string {
	host, _ := os.Hostname()
	return filepath.Join(currentAccount().home, ".local/state/tethermux", cmp.Or(strings.ReplaceAll(host, "/", "_"), "localhost"))
}

func makeWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := writable(dir); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}

// Term returns a terminal type that the host has a description of, given the near one and the
// login environment. A pane is drawn by our screen and may be shown on another terminal later,
// so the near type is kept only if it promises no more than that screen does.
func Term(near string, env []string) string {
	types := []string{"xterm-256color", "tmux-256color", "screen-256color", "xterm", "screen", "vt100"}
	if slices.Contains(types[:3], near) && knowsTerm(near, env) {
		return near
	}
	for _, name := range types {
		if knowsTerm(name, env) {
			return name
		}
	}
	return types[0]
}

func knowsTerm(name string, env []string) bool {
	dirs := append(filepath.SplitList(environ.Get(env, "TERMINFO_DIRS")), environ.Get(env, "TERMINFO"), environ.Get(env, "HOME")+"/.terminfo",
		"/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo", "/usr/lib/terminfo", "/run/current-system/sw/share/terminfo")
	for _, dir := range dirs {
		// Where file names fold case, the first letter is spelled in hex.
		for _, initial := range []string{name[:1], fmt.Sprintf("%x", name[0])} {
			if _, err := os.Stat(filepath.Join(dir, initial, name)); dir != "" && err == nil {
				return true
			}
		}
	}
	return false
}
