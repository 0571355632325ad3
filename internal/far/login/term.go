package login

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"tethermux/internal/shared/environ"
)

// Term returns a terminal type that the host has a description of, given the near one and the
// login environment. A pane is drawn by our screen and may be shown on another terminal later,
// so the near type is kept only if it promises no more than that screen does.
func Term(near string, env []string) string {
	types := []string{"xterm-256color", "tmux-256color", "screen-256color", "xterm", "screen", "vt100"}
	if slices.Contains(types[:3], near) && hasTerminfo(near, env) {
		return near
	}
	for _, name := range types {
		if hasTerminfo(name, env) {
			return name
		}
	}
	return types[0]
}

func hasTerminfo(name string, env []string) bool {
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
