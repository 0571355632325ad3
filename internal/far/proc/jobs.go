package proc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

const jobPrefix = "job "

// RunJob runs a process outside any pane, until it or ctx ends. As in tmux, a job lasts until its output has ended too.
func (s *Spawner) RunJob(ctx context.Context, job shimapi.Job) (shimapi.Exit, error) {
	p, err := s.Resolve(job.Process, relay.NoSurface)
	if err != nil {
		return shimapi.Exit{}, err
	}
	p.job = jobPrefix + cmp.Or(job.Key, rand.Text())
	c, pipes, err := s.StartPiped(ctx, p, job.From.Caller, job.Stdin, job.Stdout, job.Stderr)
	if err != nil {
		return shimapi.Exit{}, err
	}
	ctx, stop := s.withSignals(ctx, c, job.Signals)
	defer stop()
	return s.awaitJob(ctx, c, pipes), nil
}

// KeptJobs returns the keys of the jobs that the daemon before has left, and that AdoptJob has not taken.
func (cs *Children) KeptJobs() (keys []string) {
	for _, name := range cs.KeptNames(jobPrefix) {
		keys = append(keys, strings.TrimPrefix(name, jobPrefix))
	}
	return keys
}

// AdoptJob connects a job that the daemon before has left to new streams. The returned function waits for it as RunJob does.
func (cs *Children) AdoptJob(job shimapi.Job) (wait func(context.Context) (shimapi.Exit, error)) {
	c, files := cs.Adopt(jobPrefix+job.Key, job.From.Caller)
	if c == nil {
		keeper.CloseAll(files)
		return func(context.Context) (shimapi.Exit, error) { return shimapi.Exit{}, errors.New("the job was lost") }
	}
	pipes := &Pipes{}
	for _, fd := range files {
		flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0) // it is open
		pipe := os.NewFile(uintptr(fd), "job")
		pipes.ownEnds = append(pipes.ownEnds, pipe)
		if flags&unix.O_ACCMODE == unix.O_WRONLY {
			pipes.feed(pipe, cmp.Or[io.Reader](job.Stdin, strings.NewReader("")))
		} else {
			pipes.drain(pipe, cmp.Or(job.Stdout, io.Discard))
		}
	}
	return func(ctx context.Context) (shimapi.Exit, error) { return cs.awaitJob(ctx, c, pipes), nil }
}

func (cs *Children) awaitJob(ctx context.Context, c *Child, pipes *Pipes) shimapi.Exit {
	release := cs.holdPipes(c, pipes)
	defer release()
	finished := make(chan struct{})
	go func() {
		pipes.outputs.Wait()
		<-c.Done
		close(finished)
	}()
	select {
	case <-finished:
		return c.Exit
	case <-ctx.Done():
	}
	cs.End(c)
	release()
	select {
	case <-finished:
		return c.Exit
	case <-time.After(2 * killGrace):
		return shimapi.Exit{Signal: syscall.SIGKILL}
	}
}

// holdPipes has the keeper hold a job's pipes for as long as each is open here, so that the job does not
// notice when the daemon is replaced. The returned function closes them, and releases the job.
func (cs *Children) holdPipes(c *Child, pipes *Pipes) (release func()) {
	var mu sync.Mutex
	released := false
	update := func() {
		mu.Lock()
		defer mu.Unlock()
		if !released {
			var ends []syscall.Conn
			for _, end := range pipes.ownEnds {
				ends = append(ends, end)
			}
			cs.HoldFiles(c.Name, ends...)
		}
	}
	pipes.changed.Store(&update)
	update()
	return sync.OnceFunc(func() {
		mu.Lock()
		released = true
		mu.Unlock()
		pipes.Close()
		cs.Release(c)
	})
}

// HoldFiles is Hold for those of some files that are open.
func (cs *Children) HoldFiles(name string, files ...syscall.Conn) {
	var copies []int
	for _, file := range files {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { // fails only for a file that is closed
				if copied, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0); err == nil {
					copies = append(copies, copied)
				}
			})
		}
	}
	cs.Hold(name, copies...)
	keeper.CloseAll(copies)
}
