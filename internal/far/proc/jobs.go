package proc

import (
	"context"
	"syscall"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

// RunJob runs a process outside any pane, until it or ctx ends. As in tmux, a job lasts until its output has ended too.
func (s *Spawner) RunJob(ctx context.Context, job shimapi.Job) (shimapi.Exit, error) {
	p, err := s.Resolve(job.Process, relay.NoSurface)
	if err != nil {
		return shimapi.Exit{}, err
	}
	c, pipes, err := s.StartPiped(ctx, p, job.From.Caller, job.Stdin, job.Stdout, job.Stderr)
	if err != nil {
		return shimapi.Exit{}, err
	}
	defer pipes.Close()
	finished := make(chan struct{})
	go func() {
		pipes.outputs.Wait()
		<-c.Done
		close(finished)
	}()
	select {
	case <-finished:
		return c.Exit, nil
	case <-ctx.Done():
	}
	s.End(c)
	pipes.Close()
	select {
	case <-finished:
		return c.Exit, nil
	case <-time.After(2 * killGrace):
		return shimapi.Exit{Signal: syscall.SIGKILL}, nil
	}
}
