package daemon

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

// plumbing connects a child's standard streams to readers and writers.
type plumbing struct {
	stdio [3]uintptr
	// theirs are closed once the child has them, and ours when it is done.
	theirs, ours []*os.File
	outputs      sync.WaitGroup
	// linger is how long an output may be idle before it counts as ended, once that is set.
	linger atomic.Int64
}

type lingering struct {
	pipe   *os.File
	linger *atomic.Int64
}

func (l lingering) Read(p []byte) (int, error) {
	if idle := l.linger.Load(); idle > 0 {
		_ = l.pipe.SetReadDeadline(time.Now().Add(time.Duration(idle))) // fails only if it is closed
	}
	return l.pipe.Read(p)
}

// finish waits until the outputs have ended or been idle for so long.
func (p *plumbing) finish(idle time.Duration) {
	p.linger.Store(int64(idle))
	for _, f := range p.ours {
		_ = f.SetReadDeadline(time.Now().Add(idle)) // fails only if it is closed
	}
	p.outputs.Wait()
}

// plumb makes the pipes, and copies through them. A nil stream is /dev/null.
func plumb(stdin io.Reader, stdout, stderr io.Writer) (*plumbing, error) {
	p := &plumbing{}
	for fd, to := range []io.Writer{nil, stdout, stderr} {
		var theirs, ours *os.File
		var err error
		switch {
		case fd == 0 && stdin != nil:
			if theirs, ours, err = os.Pipe(); err == nil {
				go pour(ours, stdin, ours) // ends with stdin, which its owner closes
			}
		case to == nil:
			theirs, err = os.OpenFile(os.DevNull, os.O_RDWR, 0)
		case fd == 2 && to == stdout:
			p.stdio[2] = p.stdio[1]
			continue
		default:
			if ours, theirs, err = os.Pipe(); err == nil {
				p.outputs.Go(func() { pour(to, lingering{ours, &p.linger}, ours) })
			}
		}
		if err != nil {
			p.started()
			p.close()
			return nil, err
		}
		p.stdio[fd], p.theirs, p.ours = theirs.Fd(), append(p.theirs, theirs), append(p.ours, ours)
	}
	return p, nil
}

func pour(to io.Writer, from io.Reader, pipe *os.File) {
	_, _ = io.Copy(to, from) // either end may leave; closing the pipe tells the child
	pipe.Close()
}

func (p *plumbing) started() {
	for _, f := range p.theirs {
		f.Close()
	}
}

func (p *plumbing) close() {
	for _, f := range p.ours {
		f.Close()
	}
}

// startPiped starts a process whose streams are copied from and to the given ones.
func (cs *children) startPiped(p program, surface relay.SurfaceID, stdin io.Reader, stdout, stderr io.Writer) (*child, *plumbing, error) {
	pipes, err := plumb(stdin, stdout, stderr)
	if err != nil {
		return nil, nil, err
	}
	c, err := cs.start(p, surface, pipes.stdio, false)
	if pipes.started(); err != nil {
		pipes.close()
	}
	return c, pipes, err
}

// RunJob implements shimapi.Host. As in tmux, a job lasts until its output has ended too.
func (d *daemon) RunJob(ctx context.Context, job shimapi.Job) (shimapi.Exit, error) {
	p, err := d.resolve(job.Process, relay.NoSurface)
	if err != nil {
		return shimapi.Exit{}, err
	}
	c, pipes, err := d.children.startPiped(p, job.From.Caller, job.Stdin, job.Stdout, job.Stderr)
	if err != nil {
		return shimapi.Exit{}, startError(p, err)
	}
	defer pipes.close()
	finished := make(chan struct{})
	go func() {
		pipes.outputs.Wait()
		<-c.done
		close(finished)
	}()
	select {
	case <-finished:
		return c.exit, nil
	case <-ctx.Done():
	}
	d.children.end(c)
	pipes.close()
	select {
	case <-finished:
		return c.exit, nil
	case <-time.After(2 * killGrace):
		return shimapi.Exit{Signal: syscall.SIGKILL}, nil
	}
}
