// Package client is the short-lived half of the fake tmux: it hands its arguments to the
// daemon and prints the answer. Every tmux call pays for its start, so it does little else.
package client

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

const version = "tmux 3.3a\n"

// Tmux runs as the tmux program, and returns its exit code.
func Tmux(args []string) int {
	flags := scanFlags(args)
	path := flags.socket()
	switch {
	case !ours(path):
		return handOver(args, flags)
	case flags.version:
		return printAndReturn(os.Stdout, 0, version)
	}
	dir, _ := os.Getwd() // if it was removed, new panes start in the session's
	invocation := wire.Invocation{Argv: args, Env: os.Environ(), Dir: dir, Size: terminalSize()}
	return exchange(path, invocation.Frame())
}

// Call sends the relay request on stdin, prints the reply, and returns the exit code.
func Call() int {
	path := ambientSocket()
	if !ours(path) {
		return printAndReturn(os.Stderr, 1, "tethermux-host: $TMUX names no tethermux workspace\nhint: run `call` in one of its panes\n")
	}
	return exchange(path, wire.Frame{Kind: wire.KindCall})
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

func (f globalFlags) socket() string {
	switch ambient := ambientSocket(); {
	case f.path != "":
		return f.path
	case f.label == "" || f.label == filepath.Base(ambient):
		return ambient
	}
	return ""
}

func ambientSocket() string {
	path, _, _ := strings.Cut(os.Getenv("TMUX"), ",")
	return path
}

func ours(path string) bool {
	return sock.Ours(path) && strings.HasPrefix(filepath.Base(path), wire.DaemonSocket)
}

// handOver becomes the next tmux on PATH.
func handOver(args []string, flags globalFlags) int {
	env := os.Environ()
	if ours(ambientSocket()) {
		// The real one would refuse to nest, and take our pane id for one of its own.
		env = slices.DeleteFunc(env, func(v string) bool {
			return strings.HasPrefix(v, "TMUX=") || strings.HasPrefix(v, "TMUX_PANE=")
		})
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if program := filepath.Join(dir, "tmux"); filepath.IsAbs(dir) && !isShim(program) {
			_ = syscall.Exec(program, append([]string{"tmux"}, args...), env) // returns if it is not there
		}
	}
	if flags.version {
		return printAndReturn(os.Stdout, 0, version)
	}
	return printAndReturn(os.Stderr, 1, "no server running: this call is not for the tethermux workspace, and there is no other tmux on PATH\n"+
		"hint: leave $TMUX as it is and drop -L and -S, or install tmux on this host\n")
}

// isShim also knows the shims of other releases, which would hand the call back.
func isShim(program string) bool {
	found, err := os.Stat(program)
	if err != nil {
		return false
	}
	self, _ := os.Executable()
	target, _ := filepath.EvalSymlinks(program)
	own, err := os.Stat(self)
	return filepath.Base(target) == "tethermux-host" || err == nil && os.SameFile(found, own)
}

func printAndReturn(to *os.File, code int, text string) int {
	fmt.Fprint(to, text)
	return code
}
