package client

import (
	"cmp"
	"os"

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
