// Package login reads what a login on the host provides: the account, profile, shells and terminal types.
package login

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
)

// account is what sshd would have put in the environment. Other transports may not have.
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

// StateDirs returns the folders for a daemon's files, best first; they need not exist. The one in the
// home is named after the node, since several may share a home. The spare one is beside the sockets.
func StateDirs() []string {
	dirs := []string{homeStateDir()}
	if sockets, err := sock.FarDir(); err == nil {
		dirs = append(dirs, filepath.Join(sockets, "state"))
	}
	return dirs
}

// OtherNodesStateDirs returns the state folders of the other nodes that share this home.
func OtherNodesStateDirs() (dirs []string) {
	own := homeStateDir()
	entries, _ := os.ReadDir(filepath.Dir(own)) // a missing folder holds nothing
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != filepath.Base(own) {
			dirs = append(dirs, filepath.Join(filepath.Dir(own), entry.Name()))
		}
	}
	return dirs
}

// StateDir returns the first of StateDirs that is writable, and makes it if need be.
func StateDir() (string, error) {
	var first error
	for _, dir := range StateDirs() {
		err := makeWritable(dir)
		if err == nil {
			return dir, nil
		}
		first = cmp.Or(first, err)
	}
	return "", fault.New("make that folder writable, or free some space", "no folder for journals: %w", first)
}

func homeStateDir() string {
	host, _ := os.Hostname()
	return filepath.Join(currentAccount().home, ".local/state/tethermux", cmp.Or(strings.ReplaceAll(host, "/", "_"), "localhost"))
}

func makeWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.NewSyscallError(dir, unix.Access(dir, unix.W_OK))
}

// UserName returns the account's name, or its number if it has none.
func UserName() string { return cmp.Or(currentAccount().name, strconv.Itoa(os.Getuid())) }
