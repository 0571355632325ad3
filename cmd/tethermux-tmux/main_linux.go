// Command tethermux-tmux makes a pane's usual tmux call, and leaves every other to the host binary beside it.
//
// Most of a call's time goes to starting the program, and that grows with each package linked and each page touched.
// So this one does without even package os, and knows only the frames of a short call that succeeds.
// It also has the runtime neither watch the processor limit nor name its memory.
//
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0
package main

import (
	"strconv"
	"strings"
	"syscall"
)

func main() {
	args, env, err := ownWords()
	if err == nil {
		err = runHostBinary(args, env+tryCall(args, env))
	}
	writeAll(syscall.Stderr, []byte("tmux: cannot run tethermux-host: "+err.Error()+"\n"))
	syscall.Exit(1)
}

// tryCall exits if it could make all of the call. Otherwise it returns what the host binary needs added to its environment.
func tryCall(args, env words) words {
	path := env.variable("TETHERMUX_SOCKET")
	if !isPlain(args, env, path) {
		return ""
	}
	// The daemon accepts the connection while the request is put together.
	socket, connected := connectToOwnUser(path)
	if !connected {
		return ""
	}
	cols, rows := terminalSize()
	// A call that is cut short is no call, so it is safe to make again.
	if frames := requestFrames(args, env, workingDir(env), cols, rows); frames == nil || !writeAll(socket, frames) {
		_ = syscall.Close(socket)
		return ""
	}
	// The answer stays in the socket, so that the host binary can go on from there.
	if output, code, whole := parseAnswer(peek(socket)); whole {
		_ = syscall.Close(socket)        // The daemon then tidies up while this process ends, and not as the caller goes on.
		writeAll(syscall.Stdout, output) // As in tmux, output that cannot be written does not change the status.
		syscall.Exit(code)
	}
	return words("TETHERMUX_CALL_SENT=" + strconv.Itoa(socket) + "\x00")
}

// isPlain reports whether a call is for the pane's own workspace, whatever else runs on the host.
func isPlain(args, env words, socket string) bool {
	if first, rest := args.cut(); first == "-S" {
		if first, args = rest.cut(); first != socket {
			return false
		}
	}
	afterSocket, isOwn := strings.CutPrefix(env.variable("TMUX"), socket)
	return args != "" && args[0] != '-' && isOwn && strings.HasPrefix(afterSocket, ",") && env.variable("TETHERMUX_REAL_TMUX") == ""
}

// runHostBinary returns only if it fails.
func runHostBinary(args, env words) error {
	self := make([]byte, syscall.PathMax)
	n, err := syscall.Readlink("/proc/self/exe", self)
	if err != nil {
		return err
	}
	return syscall.Exec(strings.TrimSuffix(string(self[:n]), "tmux")+"host", ("tmux\x00" + args).split(), env.split())
}
