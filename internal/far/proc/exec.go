package proc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"tethermux/internal/far/keeper"
	"tethermux/internal/shared/sock"
	"tethermux/relay"
)

// defaultUmask is for a workspace whose profile could not be read.
const defaultUmask = 0o022

var errNoRoom = errors.New("the account is at its process limit (ulimit -u), or the host is out of memory")

// Program is a resolved command.
type Program struct {
	Path, Dir string
	Argv, Env []string
	// IsLead spares it until last when memory runs out.
	IsLead bool
	// job is the name of a job, which the next daemon leaves running.
	job string
}

// Start runs p with the given stdin, stdout and stderr. If tty is set, stdin is its controlling
// terminal. It blocks until the exec has succeeded or ctx has ended. The error is fit to show.
// The keeper remembers the child and its exit until Release, and for as long keeps the held files open.
func (cs *Children) Start(ctx context.Context, p Program, pane relay.SurfaceID, stdio [3]uintptr, tty bool, held ...syscall.Conn) (*Child, error) {
	if slices.ContainsFunc(slices.Concat(p.Argv, p.Env, []string{p.Dir, p.Path}), hasNUL) {
		return nil, p.failed(syscall.EINVAL)
	}
	pair, err := sock.Pair()
	if err != nil {
		return nil, p.failed(err)
	}
	socket := sock.Pollable(pair[0], "child")
	defer socket.Close()
	c := &Child{Name: cmp.Or(p.job, "process "+rand.Text()), pane: pane, Done: make(chan struct{})}
	err = cs.fork(c, []int{int(stdio[0]), int(stdio[1]), int(stdio[2]), pair[1]}, cs.startMessage(c.Name, p, tty))
	keeper.CloseAll(pair[1:])
	if err != nil {
		return nil, p.failed(err)
	}
	cs.confine(ctx, c, p, tty)
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	defer stop()
	_, _ = socket.Write([]byte{0}) // a child that has failed already has said why
	if len(held) > 0 {
		cs.HoldFiles(c.Name, held...)
	}
	var failure [2]byte
	_, err = io.ReadFull(socket, failure[:])
	switch {
	case err == nil:
		cs.Release(c)
		return nil, p.explain(keeper.Failure{Step: keeper.Step(failure[0]), Errno: syscall.Errno(failure[1])})
	case ctx.Err() != nil:
		cs.Signal(c, syscall.SIGKILL)
		cs.Release(c)
		return nil, p.failed(context.Cause(ctx))
	}
	return c, nil
}

func hasNUL(word string) bool { return strings.Contains(word, "\x00") }

func (cs *Children) startMessage(name string, p Program, tty bool) []string {
	umask := defaultUmask
	if cs.Limits.Umask != nil {
		umask = *cs.Limits.Umask
	}
	controlling := "0"
	if tty {
		controlling = "1"
	}
	p = cs.wrap(p)
	return slices.Concat([]string{keeper.Start, name, strconv.Itoa(umask), controlling, p.Dir, p.Path, strconv.Itoa(len(p.Argv))}, p.Argv, p.Env)
}

func (p Program) failed(err error) error {
	if errors.Is(err, syscall.EAGAIN) {
		err = errNoRoom
	}
	return fmt.Errorf("can't start %s: %w", p.Path, err)
}

func (p Program) explain(failure keeper.Failure) error {
	switch {
	case failure.Step == keeper.StepChdir:
		return fmt.Errorf("can't start in %s: %w", p.Dir, failure.Errno)
	case failure.Errno == syscall.ENOENT && syscall.Access(p.Path, 0) == nil:
		return p.failed(errors.New("its interpreter is missing"))
	}
	return p.failed(failure.Errno)
}
