package proc

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/relay"
)

// Pipes connects a child's standard streams to readers and writers.
type Pipes struct {
	stdio [3]uintptr
	// childEnds are closed once the child has them, and ownEnds when it is done.
	childEnds, ownEnds []*os.File
	outputs            sync.WaitGroup
	// idleLimit, once it is set, is how long an output may be idle before it counts as ended.
	idleLimit atomic.Int64
	// changed, if set, is called whenever the copying has closed one of ownEnds.
	changed atomic.Pointer[func()]
}

// StartPiped is Start for a process whose streams are copied from and to the given ones.
// A nil stream is /dev/null.
func (cs *Children) StartPiped(ctx context.Context, p Program, pane relay.SurfaceID, stdin io.Reader, stdout, stderr io.Writer) (*Child, *Pipes, error) {
	pipes := &Pipes{}
	var c *Child
	err := pipes.open(stdin, stdout, stderr)
	if err == nil {
		c, err = cs.Start(ctx, p, pane, pipes.stdio, false)
	}
	closeAll(pipes.childEnds)
	if err != nil {
		pipes.Close()
	}
	return c, pipes, err
}

func (p *Pipes) open(stdin io.Reader, stdout, stderr io.Writer) error {
	for fd, to := range []io.Writer{nil, stdout, stderr} {
		var childEnd, ownEnd *os.File
		var err error
		switch {
		case fd == 0 && stdin != nil:
			childEnd, ownEnd, err = os.Pipe()
			if err == nil {
				p.feed(ownEnd, stdin)
			}
		case to == nil:
			childEnd, err = os.OpenFile(os.DevNull, os.O_RDWR, 0)
		case fd == 2 && to == stdout:
			p.stdio[2] = p.stdio[1]
			continue
		default:
			ownEnd, childEnd, err = os.Pipe()
			if err == nil {
				p.drain(ownEnd, to)
			}
		}
		if err != nil {
			return err
		}
		p.stdio[fd] = childEnd.Fd()
		p.childEnds = append(p.childEnds, childEnd)
		p.ownEnds = append(p.ownEnds, ownEnd)
	}
	return nil
}

// WaitIdle waits until the outputs have ended or been idle for so long.
func (p *Pipes) WaitIdle(limit time.Duration) {
	p.idleLimit.Store(int64(limit))
	for _, f := range p.ownEnds {
		_ = f.SetReadDeadline(time.Now().Add(limit)) // fails only if it is closed
	}
	p.outputs.Wait()
}

// Close stops the copying.
func (p *Pipes) Close() { closeAll(p.ownEnds) }

type idleReader struct {
	pipe  *os.File
	limit *atomic.Int64
}

func (r idleReader) Read(p []byte) (int, error) {
	if limit := r.limit.Load(); limit > 0 {
		_ = r.pipe.SetReadDeadline(time.Now().Add(time.Duration(limit))) // fails only if it is closed
	}
	return r.pipe.Read(p)
}

// feed ends with from, which its owner closes.
func (p *Pipes) feed(pipe *os.File, from io.Reader) { go p.copyAndClose(pipe, from, pipe) }

func (p *Pipes) drain(pipe *os.File, to io.Writer) {
	p.outputs.Go(func() { p.copyAndClose(to, idleReader{pipe, &p.idleLimit}, pipe) })
}

func (p *Pipes) copyAndClose(to io.Writer, from io.Reader, pipe *os.File) {
	_, _ = io.Copy(to, from) // either end may leave; closing the pipe tells the child
	pipe.Close()
	if changed := p.changed.Load(); changed != nil {
		(*changed)()
	}
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
