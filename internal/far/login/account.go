// Package login reads what a login on the host provides: the account, profile, shells and terminal types.
package login

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/shared/environ"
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

// UserName returns the account's name, or its number if it has none.
func UserName() string { return cmp.Or(currentAccount().name, strconv.Itoa(os.Getuid())) }
