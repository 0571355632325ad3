// Package execs runs the programs of `tethermux exec`, and of the commands that are built on it.
package execs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// A shell gives these statuses for a program that it cannot start.
const (
	statusCannotStart = 126
	statusNotFound    = 127
)

// readSize lets a program that writes fast fill whole frames.
const readSize = 4 * link.MaxChunk

// KeyPrefix starts the key of each job that is run here.
const KeyPrefix = "exec-"

var errEnded = errors.New("the program has ended")

// Runner runs a job until it or ctx ends.
type Runner interface {
	RunJob(ctx context.Context, job shimapi.Job) (shimapi.Exit, error)
}

// Set is the programs that run. The zero value has none.
type Set struct {
	mu      sync.Mutex
	running map[string]*program
}

type program struct {
	signals        chan syscall.Signal
	stdout, stderr output
	ended          chan struct{}
}

// Run serves wire.Exec. The process has the folder and the environment.
func (set *Set) Run(s *link.Stream, r wire.ExecRequest, runner Runner, process shimapi.Process, stderr io.Writer) wire.ExitCode {
	p := &program{signals: make(chan syscall.Signal), ended: make(chan struct{})}
	p.stdout.to, p.stderr.to = s, stderr
	defer close(p.ended)
	set.put(r.ID, p)
	defer set.put(r.ID, nil)

	process.Exec = true
	for _, word := range r.Argv {
		process.Command = append(process.Command, string(word))
	}
	job := shimapi.Job{Process: process, From: shimapi.Origin{Caller: relay.NoSurface}, Stdout: &p.stdout, Stderr: &p.stderr, Signals: p.signals}
	job.Key = KeyPrefix + rand.Text()
	if r.Stdin {
		job.Stdin = input{s, p.ended}
	}
	exit, err := runner.RunJob(s.Context(), job)
	if err == nil {
		return wire.ExitCode(exit.Status())
	}
	fmt.Fprintln(stderr, "tethermux:", err)
	if errors.Is(err, environ.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return statusNotFound
	}
	return statusCannotStart
}

// HangUp ends a program that the daemon before has left, as its caller's link has gone with that daemon.
// It adopts the job at once, and returns the function that does the rest.
func HangUp(key string, adopt func(shimapi.Job) func(context.Context) (shimapi.Exit, error)) func() {
	stdin, silent := io.Pipe() // Its input must not seem to have ended before the signal.
	wait := adopt(shimapi.Job{Key: key, From: shimapi.Origin{Caller: relay.NoSurface}, Stdin: stdin})
	return func() {
		defer silent.Close()
		ended, end := context.WithCancel(context.Background())
		end()
		_, _ = wait(ended) // Nobody is left who waits for its status.
	}
}

// put forgets an id if p is nil.
func (set *Set) put(id string, p *program) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if p == nil {
		delete(set.running, id)
		return
	}
	if set.running == nil {
		set.running = map[string]*program{}
	}
	set.running[id] = p
}

// Steer serves wire.SteerExec.
func (set *Set) Steer(_ *link.Stream, r wire.ExecSteering) (none link.Empty, err error) {
	set.mu.Lock()
	p := set.running[r.ID]
	set.mu.Unlock()
	if p == nil {
		return none, errors.New("no such program runs")
	}
	if r.StdoutClosed {
		p.stdout.closed.Store(true)
	}
	if r.StderrClosed {
		p.stderr.closed.Store(true)
	}
	if signal := unix.SignalNum(r.Signal); signal != 0 {
		select {
		case p.signals <- signal:
		case <-p.ended:
		}
	}
	return none, nil
}

// input keeps a lost link from passing for the end of the input: the program is hung up on first.
type input struct {
	stream *link.Stream
	ended  <-chan struct{}
}

func (in input) Read(p []byte) (int, error) {
	n, err := in.stream.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		<-in.ended
		return n, errEnded
	}
	return n, err
}

// output fails once its reader has left, which closes the program's pipe.
type output struct {
	to     io.Writer
	closed atomic.Bool
}

func (o *output) Write(p []byte) (int, error) {
	if o.closed.Load() {
		return 0, io.ErrClosedPipe
	}
	return o.to.Write(p)
}

// ReadFrom gives io.Copy a larger buffer than its own.
func (o *output) ReadFrom(from io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{o}, from, make([]byte, readSize))
}
