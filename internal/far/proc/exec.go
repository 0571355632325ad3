package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Go forks with vfork, and the thread that waits for the exec holds up the garbage collector and
// with it the whole daemon. So the daemon only ever executes itself, as a helper. That gets the
// program on helperFD, answers with one byte, and then with an error's text or by executing it.
const (
	// HelperCommand is the argument with which this program must call Helper.
	HelperCommand = "exec"
	helperFD      = 3
	// limitsVariable is in the helper's own environment, which the program does not inherit.
	limitsVariable = "TETHERMUX_LIMITS"
)

var errNoHelper = errors.New("the account is at its process limit (ulimit -u), or the host is out of memory")

// Program is a resolved command.
type Program struct {
	Path, Dir string
	Argv, Env []string
}

// Start runs p with the given stdin, stdout and stderr. If tty is set, stdin is its controlling
// terminal. It blocks until the exec has succeeded or ctx has ended. The error is fit to show.
func (cs *Children) Start(ctx context.Context, p Program, pane relay.SurfaceID, stdio [3]uintptr, tty bool) (*Child, error) {
	if slices.ContainsFunc(slices.Concat(p.Argv, p.Env, []string{p.Dir}), hasNUL) {
		return nil, fmt.Errorf("can't start %s: %w", p.Path, syscall.EINVAL)
	}
	c, socket, err := cs.forkHelper(pane, stdio, tty)
	if errors.Is(err, syscall.EAGAIN) {
		err = errNoHelper
	}
	if err != nil {
		return nil, fmt.Errorf("can't start %s: %w", p.Path, err)
	}
	defer socket.Close()
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	defer stop()
	request := wire.Invocation{Argv: slices.Concat([]string{p.Path}, p.Argv), Env: p.Env, Dir: p.Dir}
	_ = wire.WriteFrame(socket, request.Frame()) // a helper that is gone gives no answer
	answer, err := io.ReadAll(socket)
	switch {
	case err == nil && len(answer) == 1:
		return c, nil
	case len(answer) > 1:
		err = errors.New(string(answer[1:]))
	case ctx.Err() != nil:
		err = fmt.Errorf("can't start %s: %w", p.Path, context.Cause(ctx))
	default:
		err = fmt.Errorf("can't start %s: %w", p.Path, errNoHelper)
	}
	cs.Signal(c, syscall.SIGKILL)
	return nil, err
}

func hasNUL(word string) bool { return strings.Contains(word, "\x00") }

func (cs *Children) forkHelper(pane relay.SurfaceID, stdio [3]uintptr, tty bool) (*Child, *os.File, error) {
	pair, err := SocketPair()
	if err != nil {
		return nil, nil, err
	}
	defer syscall.Close(pair[1])
	socket := wire.Pollable(pair[0], "helper")
	limits, _ := json.Marshal(cs.Limits) // it is only numbers
	c, err := cs.fork(selfPath(), []string{"tethermux-host", HelperCommand}, &syscall.ProcAttr{
		Env:   []string{"GOMAXPROCS=1", limitsVariable + "=" + string(limits)},
		Files: append(stdio[:], uintptr(pair[1])),
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: tty},
	}, pane)
	if err != nil {
		socket.Close()
	}
	return c, socket, err
}

// selfPath returns a path to this program. On Linux it works even if the file has been removed.
func selfPath() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe"
	}
	path, _ := os.Executable() // an empty path fails when it is used
	return path
}

// SocketPair returns two connected sockets that no child inherits by accident.
func SocketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	return pair, err
}

// Helper becomes the program that Start sends it. It returns an exit code only if that fails.
func Helper() int {
	syscall.CloseOnExec(helperFD)
	socket := os.NewFile(helperFD, "daemon")
	request, err := wire.ReadInvocation(socket)
	if err != nil || len(request.Argv) < 2 {
		return 1
	}
	fmt.Fprint(socket, "+")
	fmt.Fprint(socket, execute(Program{Path: request.Argv[0], Argv: request.Argv[1:], Env: request.Env, Dir: request.Dir}))
	return 1
}

func execute(p Program) error {
	if err := syscall.Chdir(p.Dir); err != nil {
		return fmt.Errorf("can't start in %s: %w", p.Dir, err)
	}
	var limits login.Limits
	_ = json.Unmarshal([]byte(os.Getenv(limitsVariable)), &limits) // forkHelper wrote it
	limits.Apply()
	err := syscall.Exec(p.Path, p.Argv, p.Env)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line
		err = syscall.Exec("/bin/sh", slices.Concat([]string{"sh", p.Path}, p.Argv[1:]), p.Env)
	}
	if errors.Is(err, syscall.ENOENT) && syscall.Access(p.Path, 0) == nil {
		return fmt.Errorf("can't start %s: its interpreter is missing", p.Path)
	}
	return fmt.Errorf("can't start %s: %w", p.Path, err)
}
