package proxy

import (
	"context"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/wire"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 8 * time.Second
	// After overlapAfter, another dial starts in parallel. Beyond maxDials, the oldest is cancelled.
	overlapAfter = 5 * time.Second
	maxDials     = 3
	// keyPause keeps a held key from starting a dial with each repeat.
	keyPause = time.Second
)

// dialer opens a stream to the host.
type dialer interface {
	Dial(ctx context.Context) (io.ReadWriteCloser, error)
}

// dialProgress is the user's side of a redial.
type dialProgress interface {
	dialFailed(err error)
	// dialIsBusy reports a dial that waits for the user, or is sending the host binary, and so is not hanging.
	dialIsBusy() bool
}

// connector dials the host, and holds the current link.
type connector struct {
	dialer   dialer
	progress dialProgress
	// link is nil while there is none.
	link  atomic.Pointer[link]
	retry chan struct{}
	dials sync.WaitGroup
	// backoff belongs to the goroutine that calls redial.
	backoff time.Duration
}

func newConnector(d dialer, progress dialProgress) *connector {
	return &connector{dialer: d, progress: progress, retry: make(chan struct{}, 1), backoff: firstBackoff}
}

// has reports whether there is a link, and its daemon lists the feature.
func (c *connector) has(feature wire.Feature) bool {
	l := c.link.Load()
	return l != nil && l.features.Has(feature)
}

// send drops the frame if there is no link.
func (c *connector) send(f wire.Frame) {
	if l := c.link.Load(); l != nil {
		l.Conn.Send(f)
	}
}

// retryNow asks for a dial at once, if there is no link.
func (c *connector) retryNow() {
	if c.link.Load() == nil {
		trySend(c.retry, struct{}{})
	}
}

func (c *connector) nextPause() time.Duration {
	pause := c.backoff/2 + rand.N(c.backoff/2)
	c.backoff = min(c.backoff*2, maxBackoff)
	return pause
}

type dialed struct {
	stream io.ReadWriteCloser
	err    error
}

// redial tries until it has a stream, ctx ends, or trying again is of no use.
func (c *connector) redial(ctx context.Context) (io.ReadWriteCloser, error) {
	results := make(chan dialed)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var running []context.CancelFunc
	dial := func() {
		attempt, stop := context.WithCancel(ctx)
		running = append(running, stop)
		if len(running) > maxDials {
			running[0]()
			running = running[1:]
		}
		c.dials.Go(func() { c.attempt(attempt, results) })
	}
	next := time.NewTimer(c.nextPause())
	clock := time.NewTicker(time.Second)
	var started time.Time
	for tick := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-results:
			if result.err == nil || transport.Permanent(result.err) {
				return result.stream, result.err
			}
			c.progress.dialFailed(result.err)
			next.Reset(c.nextPause())
		case <-c.retry:
			next.Reset(keyPause - time.Since(started))
		case now := <-clock.C:
			if slept(tick, now) > 0 {
				next.Reset(0)
			}
			tick = now
		case <-next.C:
			if !c.progress.dialIsBusy() {
				started = time.Now()
				dial()
			}
			next.Reset(max(overlapAfter, c.backoff))
		}
	}
}

// attempt dials once. What comes after ctx has ended is thrown away.
func (c *connector) attempt(ctx context.Context, results chan<- dialed) {
	stream, err := c.dialer.Dial(ctx)
	if ctx.Err() == nil {
		select {
		case results <- dialed{stream, err}:
			return
		case <-ctx.Done():
		}
	}
	if err == nil {
		stream.Close()
	}
}

// slept is how long the machine was suspended between two readings of the clock, if that is notable.
func slept(before, now time.Time) time.Duration {
	if gap := now.Round(0).Sub(before.Round(0)) - now.Sub(before); gap > time.Second {
		return gap
	}
	return 0
}
