// Package footprint keeps down the memory of processes that mostly wait.
package footprint

import (
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// smallestShell prefers dash, which many machines whose sh is bash also have.
func smallestShell() string {
	if unix.Access("/bin/dash", unix.X_OK) == nil {
		return "/bin/dash"
	}
	return "/bin/sh"
}

// ShellTrapsResizes reports whether the shell of BecomeShell runs a trap for SIGWINCH while it waits in read.
func ShellTrapsResizes() bool { return trapsResizes(smallestShell()) }

// trapsResizes is false for bash, which reads on and runs the trap only when a line has come.
func trapsResizes(shell string) bool {
	program, _ := filepath.EvalSymlinks(shell) // "" is neither
	name := filepath.Base(program)
	return name == "dash" || name == "busybox"
}

// BecomeShell replaces this process with a shell that runs script, with conn as its stdin and env as its whole
// environment. A shell waits in a twentieth of the memory of a Go program. Script must be a constant, and treat
// what it reads as data. The process keeps its arguments, for ps to show; the script stays out of them for that reason.
//
// It returns only if the shell cannot be run. Then conn still works, but its deadlines do not.
func BecomeShell(script string, conn *net.UnixConn, env ...string) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	if err := raw.Control(func(fd uintptr) { failure = unix.Dup2(int(fd), 0) }); err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	if err := syscall.SetNonblock(0, false); err != nil {
		return err
	}
	argv := append([]string{"sh", "-c", `eval "$script"`}, os.Args...)
	return syscall.Exec(smallestShell(), argv, append([]string{"script=" + script}, env...))
}
