package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/near/hostbin"
	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/install"
	"tethermux/internal/near/transport/prompt"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// busyTries is how often a host that turns connections away is tried again, which takes about five seconds.
const busyTries = 6

// Console is the user's terminal, as far as connecting needs it.
type Console = prompt.Console

// Route tells how a host was reached.
type Route struct {
	Transport string // builtin, openssh, local or via
	Reason    string // why auto chose openssh
	install.Result
	// Attended is for Target.Attended.
	Attended bool
	// Warnings name the settings that were skipped, although the user may rely on them.
	Warnings []error
	// Forwards are the ssh config's LocalForward lines, as for -L.
	Forwards []string
}

// Dialer connects to one target, any number of times. It keeps what the user has answered in memory,
// so that a reconnect asks nothing twice. Dials may overlap until a host answers one; see LoginAge.
type Dialer struct {
	target   Target
	asker    *prompt.Asker
	binaries func() (hostbin.Set, error)
	uploads  atomic.Int32
	console  Console
	// noTerminal is set if the first attempt found none.
	noTerminal atomic.Bool
	unlocked   sync.Map // from the text of an encrypted key to its ssh.Signer

	mu      sync.Mutex
	route   Route // It is that of the last success.
	stalled bool  // the last attempt got no answer
	running map[*attempt]bool
	// loggingIn is the attempt that a host has answered. No other runs beside it.
	loggingIn  *attempt
	unanswered int // It counts the logins that nobody approved since the last success.
}

// NewDialer returns a Dialer. With a nil console it never prompts, nor has an agent, an askpass
// program or a second factor do so where that can be known; it fails with ErrNeedsPerson.
func NewDialer(target Target, console Console) *Dialer {
	return &Dialer{
		target:   target,
		console:  console,
		running:  map[*attempt]bool{},
		asker:    prompt.NewAsker(console),
		binaries: sync.OnceValues(func() (hostbin.Set, error) { return hostbin.Available(target.HostBinary) }),
	}
}

// Uploading reports whether a Dial is sending the host binary, as the first after an upgrade does.
func (d *Dialer) Uploading() bool { return d.uploads.Load() > 0 }

// Route describes the last successful Dial.
func (d *Dialer) Route() Route {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.route
}

// Dial returns a stream to a far `tethermux-host link` that is ready. It gives up on a silent
// host by itself, but waits for a prompt or a slow upload, so ctx needs no deadline. Once Dial has
// returned, ctx has no effect. Closing the stream never waits for the host.
func (d *Dialer) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	return d.DialAhead(ctx, nothingAhead)
}

func nothingAhead() wire.Ahead { return "" }

// DialAhead is Dial for a caller that will first write the frames that ahead returns, so that their answers may come
// before it has. ahead is called only after a login that can carry them. The error is link.Lost if the host may have acted on them.
func (d *Dialer) DialAhead(ctx context.Context, ahead func() wire.Ahead) (io.ReadWriteCloser, error) {
	stream, err := d.dial(ctx, ahead, false)
	// Parallel commands can be more than sshd lets log in at once. A reconnection has its caller's own pauses.
	var backoff wire.Backoff
	for try := 0; try < busyTries && errors.Is(err, errTurnedAway) && d.Route().Transport == ""; try++ {
		syncutil.Sleep(ctx, backoff.Next()) // If ctx has ended, the dial says so.
		stream, err = d.dial(ctx, ahead, false)
	}
	// A binary that has served this run is not the cause; more likely the connection was cut just then.
	if errors.Is(err, install.ErrNotReady) && !errors.Is(err, link.Lost) && d.Route().Transport == "" {
		stream, err = d.dial(ctx, nothingAhead, true)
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
	ahead     func() wire.Ahead
	route     Route
	stderr    *failure.Tail
	watchdog  *watchdog
	bootstrap *install.Bootstrap
	abort     func(cause error)
	// loggedIn is run once the far sh has answered, or the attempt has failed.
	loggedIn []func()

	answered      time.Time // This is when the host answered. The Dialer's lock guards it.
	shellAnswered bool
	masterOnly    bool // only a running ControlMaster may be used
	hasAgent      bool
	commandEnded  atomic.Bool // the host has sent the exit status of the SSH command
	atAgent       atomic.Bool // the SSH agent has been asked, and has not answered
	prompted      atomic.Bool // the user was asked something
	attended      atomic.Bool // the login waited for a person, and the next is likely to
}

func (d *Dialer) dial(parent context.Context, ahead func() wire.Ahead, reinstall bool) (io.ReadWriteCloser, error) {
	if err := d.target.check(); err != nil {
		return nil, failure.MarkPermanent(err)
	}
	binaries, err := d.binaries()
	if err != nil {
		return nil, failure.MarkPermanent(err)
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	a := &attempt{Dialer: d, ahead: ahead, reinstall: reinstall, stderr: new(failure.Tail), abort: cancel}
	a.watchdog = &watchdog{expire: func(waited time.Duration) { cancel(a.timeoutError(waited)) }}
	defer a.watchdog.stop()
	d.mu.Lock()
	a.first = d.route.Transport == ""
	a.stalled = d.stalled
	d.running[a] = true
	d.mu.Unlock()

	stream, err := a.run(ctx, binaries)
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.running, a)
	if d.loggingIn == a {
		d.loggingIn = nil
	}
	d.stalled = err != nil && ctx.Err() != nil
	switch {
	case err == nil:
		d.route = a.route
		d.unanswered = 0
		return stream, nil
	case parent.Err() != nil:
		err = context.Cause(ctx)
	default:
		err = a.classifyLocked(cmp.Or(context.Cause(ctx), err))
	}
	// A command that has ended without the ready line never got as far as the frames.
	if a.bootstrap.MayHaveActed() && !a.commandEnded.Load() {
		err = link.Lost.Because(err)
	}
	return nil, err
}

func (a *attempt) run(ctx context.Context, binaries hostbin.Set) (io.ReadWriteCloser, error) {
	defer a.finishLogin()
	began := time.Now()
	a.loggedIn = append(a.loggedIn, a.stderr.ShowAfter(slowLogin, a.asker.Notice), func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		// Slowness alone may be a profile or a busy host. A push or a browser login says what it waits for.
		waited := time.Since(cmp.Or(a.answered, began)) > approvalDelay && !a.prompted.Load()
		a.route.Attended = a.target.Kind != Local && (a.attended.Load() || waited && asksForApproval(a.stderr.String()))
	})
	a.bootstrap = a.newBootstrap(binaries)
	p, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = p.Close() })
	err = a.startHostBinary(p)
	if !keep() || err != nil {
		_ = p.Close()
		return nil, cmp.Or(err, ctx.Err())
	}
	if answers := a.bootstrap.Answers(); len(answers) > 0 {
		return answered{p, io.MultiReader(bytes.NewReader(answers), p)}, nil
	}
	return p, nil
}

// answered is a pipe of which some bytes have been read already.
type answered struct {
	io.WriteCloser
	io.Reader
}

func (a *attempt) newBootstrap(binaries hostbin.Set) *install.Bootstrap {
	moved := func() { a.watchdog.allow(stepTimeout) }
	return install.New(install.Options{
		Host: a.target.Host(), Notice: a.asker.Notice, Binaries: binaries, Reinstall: a.reinstall, Compress: a.target.Kind != Local,
		Stderr: a.stderr, Uploads: &a.uploads, Moved: moved,
		Answered: func() {
			a.finishLogin()
			a.shellAnswered = true
			a.hostAnswered() // No other attempt should run beside an upload, either.
			moved()
		},
	})
}

func (a *attempt) startHostBinary(p pipe) (err error) {
	a.route.Result, err = a.bootstrap.Start(p)
	if errors.Is(err, install.ErrNoShell) {
		a.finishLogin()
		return p.exitError()
	}
	return err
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
	if a.atAgent.Load() {
		return failure.NeedsPerson("unlock it, or approve its request", "your SSH agent did not answer within %s", waited)
	}
	return fault.New(hintUnreachable, "no answer within %s%s", waited, a.stderr.Suffix())
}

func (a *attempt) hasAnswered() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return !a.answered.IsZero()
}
