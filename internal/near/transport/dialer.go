package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"tethermux/internal/near/hostbin"
	"tethermux/internal/shared/fault"
)

// Console is the user's terminal, as far as connecting needs it.
type Console interface {
	// Borrow gives the terminal, in cooked mode and with no other reader, until giveBack is called.
	// It fails if there is no terminal. A Dialer borrows it once at a time.
	Borrow() (tty *os.File, giveBack func(), err error)
	// Notice shows one line, which may replace the one before. It may be called while the terminal is borrowed.
	Notice(line string)
}

// Route tells how a host was reached.
type Route struct {
	Transport string // builtin, openssh, local or via
	Reason    string // why auto chose openssh
	Platform  hostbin.Platform
	Dir       string // the far folder of the host binary
	Uploaded  bool
}

// Dialer connects to one target, any number of times. It keeps what the user has answered in memory,
// so that a reconnect asks nothing twice. Dials may overlap.
type Dialer struct {
	target   Target
	asker    *asker
	binaries func() (hostbin.Set, error)
	unlocked sync.Map // from the text of an encrypted key to its ssh.Signer

	mu      sync.Mutex
	route   Route // of the last success
	stalled bool  // the last attempt got no answer
}

// NewDialer returns a Dialer. With a nil console, whatever needs a prompt fails.
func NewDialer(target Target, console Console) *Dialer {
	return &Dialer{
		target:   target,
		asker:    newAsker(console),
		binaries: sync.OnceValues(func() (hostbin.Set, error) { return hostbin.Available(target.HostBinary) }),
	}
}

// Route describes the last successful Dial.
func (d *Dialer) Route() Route {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.route
}

// Dial returns a stream to a far `tethermux-host link` that has greeted. It gives up on a silent
// host by itself, but waits for a prompt or a slow upload, so ctx needs no deadline. Once Dial has
// returned, ctx has no effect. Closing the stream never waits for the host.
func (d *Dialer) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	stream, err := d.dial(ctx, false)
	// A binary that has served this run is not the cause; more likely the connection was cut just then.
	if errors.Is(err, errNoGreeting) && d.Route().Transport == "" {
		stream, err = d.dial(ctx, true)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fault.Text(d.target.Host()), err)
	}
	return stream, nil
}

// pipe is a far sh, of which the transports give the standard input and output.
type pipe interface {
	io.ReadWriteCloser
	// exitError says why the pipe ended before sh answered.
	exitError() error
}

// attempt is the state of one try.
type attempt struct {
	*Dialer
	first     bool // no Dial has succeeded yet
	stalled   bool
	reinstall bool
	route     Route
	stderr    *stderrTail
	watchdog  *watchdog
	abort     func(cause error)
	// loggedIn is run once the far sh has answered, or the attempt has failed.
	loggedIn []func()
}

func (d *Dialer) dial(parent context.Context, reinstall bool) (io.ReadWriteCloser, error) {
	if err := d.target.check(); err != nil {
		return nil, permanentError{err}
	}
	binaries, err := d.binaries()
	if err != nil {
		return nil, permanentError{err}
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	d.mu.Lock()
	a := &attempt{Dialer: d, first: d.route.Transport == "", stalled: d.stalled, reinstall: reinstall, stderr: new(stderrTail), abort: cancel}
	d.mu.Unlock()
	a.watchdog = &watchdog{expire: func(waited time.Duration) { cancel(a.timeoutError(waited)) }}
	defer a.watchdog.allow(0)

	stream, err := a.run(ctx, binaries)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stalled = err != nil && ctx.Err() != nil
	if d.stalled {
		return nil, context.Cause(ctx)
	}
	if err == nil {
		d.route = a.route
	}
	return stream, err
}

func (a *attempt) run(ctx context.Context, binaries hostbin.Set) (io.ReadWriteCloser, error) {
	defer a.finishLogin()
	if a.first {
		a.loggedIn = append(a.loggedIn, a.stderr.showAfter(slowLogin, a.asker.notice))
	}
	p, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = p.Close() })
	err = newBootstrap(a, p, binaries).run()
	if !keep() || err != nil {
		_ = p.Close()
		return nil, cmp.Or(err, ctx.Err())
	}
	return p, nil
}

func (a *attempt) finishLogin() {
	for _, f := range a.loggedIn {
		f()
	}
	a.loggedIn = nil
}

func (a *attempt) open(ctx context.Context) (pipe, error) {
	switch a.target.Kind {
	case Local:
		return a.openLocal()
	case Via:
		return a.openVia(ctx)
	default:
		return a.openSSH(ctx)
	}
}

func (a *attempt) timeoutError(waited time.Duration) error {
	return fault.New(hintUnreachable, "no answer within %s%s", waited, a.stderr.suffix())
}
