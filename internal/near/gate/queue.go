package gate

import (
	"context"
	"sync"
	"time"

	"tethermux/internal/shared/syncutil"
)

const (
	// maxQueued bounds the bytes of near's own records that wait for the gate.
	maxQueued = 48 << 20
)

type job struct {
	run  func()
	size int
}

// queue runs jobs in order on one goroutine. Adding one never waits.
type queue struct {
	mu      sync.Mutex
	changed sync.Cond
	// jobs starts with the one that is running.
	jobs     []job
	bytes    int
	finished uint64
	closed   bool
}

func newQueue() *queue {
	q := &queue{}
	q.changed.L = &q.mu
	return q
}

// add reports false if the queue is closed, or has no room for size bytes. There is always room for none.
func (q *queue) add(size int, run func()) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || size > 0 && q.bytes+size > maxQueued {
		return false
	}
	q.jobs = append(q.jobs, job{run, size})
	q.bytes += size
	if len(q.jobs) == 1 {
		go q.work()
	}
	return true
}

func (q *queue) work() {
	q.mu.Lock()
	for len(q.jobs) > 0 {
		next := q.jobs[0]
		q.mu.Unlock()
		next.run()
		q.mu.Lock()
		q.jobs[0] = job{}
		q.jobs = q.jobs[1:]
		q.bytes -= next.size
		q.finished++
		q.changed.Broadcast()
	}
	q.mu.Unlock()
}

// run waits for a job, and returns its error. It gives up when ctx ends, but the job still runs.
func (q *queue) run(ctx context.Context, job func() error) error {
	done := make(chan error, 1)
	queued := q.add(0, func() { done <- job() })
	if !queued {
		return errBehind
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// close refuses new jobs and waits for the others. It reports false if one of them ran for longer than timeout.
func (q *queue) close(timeout time.Duration) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	for len(q.jobs) > 0 {
		before := q.finished
		syncutil.WaitFor(&q.changed, timeout, func() bool { return q.finished != before })
		if q.finished == before {
			return false
		}
	}
	return true
}
