package proxy

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/near/client"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

const (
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

// Dialer opens a stream to the host.
type Dialer interface {
	Dial(ctx context.Context) (io.ReadWriteCloser, error)
	// LoginAge is zero unless a dial is logging in to a host that has answered.
	LoginAge() time.Duration
	Route() transport.Route
}

// dialProgress tells the user how a redial is going, and learns whether they can be asked.
type dialProgress interface {
	dialFailed(err error)
	// askForKey says that the next dial waits for a key press. It reports false if there is no keyboard.
	askForKey(err error) bool
	// dialIsBusy reports a dial that waits for the user, or is sending the host binary, and so is not hanging.
	dialIsBusy() bool
}

// connector dials the host, and holds the current link.
type connector struct {
	dialer   Dialer
	progress dialProgress
	// console is the dialer's, and ready is a connection that an earlier proxy has made with it, or nil.
	console *console
	ready   *link.Conn
	options link.Options
	// session is nil while there is no link.
	session atomic.Pointer[session]
	retry   chan struct{}
	dials   sync.WaitGroup
	// backoff belongs to the goroutine that calls redial.
	backoff wire.Backoff
}

// Connection is one that a proxy has made and not used.
type Connection struct {
	dialer  Dialer
	console *console
	conn    *link.Conn
}

// Through returns a connection that a dialer of the caller's has yet to make.
func Through(d Dialer) *Connection { return &Connection{dialer: d, console: &console{}} }

// console is the transport.Console of a dialer, which may pass from one proxy to the next.
type console struct{ atomic.Pointer[notifier] }

func (c *console) Notice(line string)                { c.Load().Notice(line) }
func (c *console) Borrow() (*os.File, func(), error) { return c.Load().Borrow() }

// newConnector goes on from an earlier connection, unless that is nil.
func newConnector(target transport.Target, earlier *Connection, n *notifier, options link.Options) *connector {
	if earlier == nil {
		earlier = &Connection{console: &console{}}
		earlier.dialer = transport.NewDialer(target, earlier.console)
	}
	earlier.console.Store(n)
	return &connector{dialer: earlier.dialer, console: earlier.console, ready: earlier.conn, options: options, progress: n, retry: make(chan struct{}, 1)}
}

// handOn returns a connection for the next proxy's connector.
func (c *connector) handOn(conn *link.Conn) *Connection {
	return &Connection{dialer: c.dialer, console: c.console, conn: conn}
}

// first dials once, unless a working connection is ready.
func (c *connector) first(ctx context.Context) (*link.Conn, error) {
	if c.ready != nil && c.ready.Err() == nil {
		return c.ready, nil
	}
	return c.connect(c.dialer.Dial(ctx))
}

func (c *connector) connect(stream io.ReadWriteCloser, err error) (*link.Conn, error) {
	if err != nil {
		return nil, err
	}
	return client.Connect(stream, c.options), nil
}

// conn returns the current link, or wire.NoLink.
func (c *connector) conn() (*link.Conn, error) {
	if s := c.session.Load(); s != nil {
		return s.conn, nil
	}
	return nil, wire.NoLink
}

// retryNow asks for a dial at once, if there is no link.
func (c *connector) retryNow() {
	if c.session.Load() == nil {
		syncutil.TrySend(c.retry, struct{}{})
	}
}

type dialed struct {
	stream io.ReadWriteCloser
	err    error
}

// redial tries until it has a connection, ctx ends, or trying again is of no use.
func (c *connector) redial(ctx context.Context) (*link.Conn, error) {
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
	next := time.NewTimer(c.backoff.Next())
	clock := time.NewTicker(time.Second)
	var notBefore time.Time // No key starts a dial before this time.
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
				return c.connect(result.stream, result.err)
			}
			if !needsKey && c.dialer.LoginAge() == 0 {
				c.progress.dialFailed(result.err)
				next.Reset(c.backoff.Next())
			}
		case <-c.retry:
			if needsKey {
				needsKey = false
				c.progress.dialFailed(errRetrying)
			}
			if c.dialer.LoginAge() > replaceAfter && !c.progress.dialIsBusy() {
				cancelAll()
				notBefore = time.Now().Add(keyPause) // The pause lets the cancelled login end.
			}
			next.Reset(time.Until(notBefore))
		case now := <-clock.C:
			if gap := link.Slept(tick, now); gap > replaceAfter && !needsKey && c.dialer.LoginAge() > 0 && !c.progress.dialIsBusy() {
				cancelAll() // The host has given that login up while this machine slept.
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
			next.Reset(overlapAfter)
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
