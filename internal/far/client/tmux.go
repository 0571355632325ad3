// Package client is the short-lived half of the fake tmux: it hands its arguments to the
// daemon and prints the answer. Every tmux call pays for its start, so it does little else.
package client

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"tethermux/internal/shared/wire"
)

const version = "tmux 3.3a\n"

// Tmux runs as the tmux program, and returns its exit code.
func Tmux(args []string) int {
	flags := scanFlags(args)
	daemon, route := findServer(flags)
	switch {
	case daemon == "":
		return handOver(args, flags, realTmux())
	case flags.version && route == nil:
		return printAndReturn(os.Stdout, 0, version)
	}
	dir, _ := os.Getwd() // if it was removed, new panes start in the session's
	code := exchange(daemon, wire.Invoke, wire.Invocation{Argv: args, Env: os.Environ(), Dir: dir, Size: terminalSize(), Route: route})
	if code == int(wire.HandOver) {
		return handOver(args, flags, route.Real)
	}
	return code
}

// Call sends the relay request on stdin, prints the reply, and returns the exit code.
func Call() int {
	path := cmp.Or(ownWorkspace(), ambientSocket())
	if !ours(path) {
		return printAndReturn(os.Stderr, 1, "tethermux-host: $TMUX names no tethermux workspace\nhint: run `call` in one of its panes\n")
	}
	return exchange(path, wire.CallRelay, wire.Invocation{})
}

// globalFlags are those that decide which server is meant. The daemon parses them all again.
type globalFlags struct {
	path, label string
	version     bool
}

func scanFlags(args []string) (flags globalFlags) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && args[0] != "--" {
		letters, value := args[0][1:], ""
		args = args[1:]
		at := strings.IndexAny(letters, "cfLST")
		if at >= 0 {
			letters, value = letters[:at+1], letters[at+1:]
			if value == "" && len(args) > 0 {
				value, args = args[0], args[1:]
			}
		}
		flags.version = flags.version || strings.Contains(letters, "V")
		switch letters[len(letters)-1] {
		case 'S':
			flags.path = value
		case 'L':
			flags.label = value
		}
	}
	return flags
}

func printAndReturn(to *os.File, code int, text string) int {
	fmt.Fprint(to, text)
	return code
}
