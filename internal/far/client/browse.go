package client

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"tethermux/internal/shared/wire"
)

// Browse runs as $BROWSER: it asks for a URL to be opened on near, and returns the exit code.
func Browse(args []string) int {
	if len(args) != 1 {
		return printAndReturn(os.Stderr, 2, "Usage: "+wire.BrowserProgram+" URL\n")
	}
	path := cmp.Or(ownWorkspace(), ambientSocket())
	if !ours(path) {
		return printAndReturn(os.Stderr, 1, "tethermux: the URL was not opened: $TMUX names no tethermux workspace\n")
	}
	return exchange(path, wire.Browse, wire.Invocation{Argv: args, Env: os.Environ()})
}

// XDGOpen stands in for xdg-open, which many programs run without looking at $BROWSER. It opens a web
// page on near, and leaves to the host's own xdg-open whatever that can do better.
func XDGOpen(args []string) int {
	isPage := len(args) == 1 && (strings.HasPrefix(strings.ToLower(args[0]), "http://") || strings.HasPrefix(strings.ToLower(args[0]), "https://"))
	hasDesktop := os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
	browser := os.Getenv("BROWSER")
	hasOwnBrowser := browser != "" && filepath.Base(browser) != wire.BrowserProgram
	program := nextOnPath(wire.OpenerProgram, nil)
	switch {
	case program != "" && (!isPage || hasDesktop || hasOwnBrowser):
		err := syscall.Exec(program, append([]string{program}, args...), os.Environ())
		return printAndReturn(os.Stderr, 1, program+": "+err.Error()+"\n")
	case !isPage:
		return printAndReturn(os.Stderr, 1, "tethermux: xdg-open on this host opens only http and https URLs, in the user's browser\n")
	}
	return Browse(args)
}
