package proxy

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/syncutil"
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
	// personPause is keyPause after a login that needed a person. Each try may be held against the address.
	personPause = 3 * time.Second
	// replaceAfter is the age from which a key press replaces a login that is waiting for an approval.
	replaceAfter = 30 * time.Second
)

var errRetrying = errors.New("trying again")

// dialer opens a stream to the host.
type dialer interface {
	Dial(ctx context.Context) (io.ReadWriteCloser, error)
	// LoginAge is zero unless a dial is logging in to a host that has answered.
	LoginAge() time.Duration
}

// dialProgress is the user's side of a redial.
type dialProgress interface {
	dialFailed(err error)
	// askForKey says that the next dial waits for a key press. It reports false if there is no keyboard.
	askForKey(err error) bool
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

// mux is for wire.OpenStream. It is nil while there is no link.
func (c *connector) mux() *wire.Mux {
	if l := c.link.Load(); l != nil {
		return l.mux
	}
	return nil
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
		syncutil.TrySend(c.retry, struct{}{})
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
	cancelAll := func() {
		for _, stop := range running {
			stop()
		}
		running = nil
	}
	var needsKey bool
	next := time.NewTimer(c.nextPause())
	clock := time.NewTicker(time.Second)
	var notBefore time.Time // the earliest that a key starts a dial
	for tick := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-results:
			if errors.Is(result.err, transport.ErrNeedsPerson) && c.progress.askForKey(result.err) {
				needsKey = true
				notBefore = time.Now().Add(personPause)
				cancelAll()
				next.Stop()
				continue
			}
			if result.err == nil || transport.Permanent(result.err) {
				return result.stream, result.err
			}
			if !needsKey && c.dialer.LoginAge() == 0 {
				c.progress.dialFailed(result.err)
				next.Reset(c.nextPause())
			}
		case <-c.retry:
			if needsKey {
				needsKey = false
				c.progress.dialFailed(errRetrying)
			}
			if c.dialer.LoginAge() > replaceAfter && !c.progress.dialIsBusy() {
				cancelAll()
				notBefore = time.Now().Add(keyPause) // so that the login has ended
			}
			next.Reset(time.Until(notBefore))
		case now := <-clock.C:
			if gap := slept(tick, now); gap > replaceAfter && !needsKey && c.dialer.LoginAge() > 0 && !c.progress.dialIsBusy() {
				cancelAll() // the host has given that login up
				next.Reset(keyPause)
			} else if gap > 0 && !needsKey {
				next.Reset(0)
			}
			tick = now
		case <-next.C:
			if !c.progress.dialIsBusy() && c.dialer.LoginAge() == 0 {
				notBefore = time.Now().Add(keyPause)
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
