package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
	"tethermux/shim"
)

// parentFD is the daemon's socket to the link process that started it.
const parentFD = 3

// Daemon runs a workspace until its last process has ended. The link process that starts
// it sends the lead's launch as an invocation, and then offers it the first link.
func Daemon() error {
	tuneRuntime()
	stop := catchSignals()
	parent, err := unixConn(os.NewFile(parentFD, "parent"))
	if err != nil {
		return fmt.Errorf("a daemon is started by `tethermux-host link`: %w", err)
	}
	socket := &wire.Socket{UnixConn: parent}
	f, err := wire.ReadFrame(socket, nil)
	if err != nil {
		return err
	}
	launch, err := wire.ParseInvocation(f)
	if err != nil {
		return err
	}
	if f, err = wire.ReadFrame(socket, nil); err != nil {
		return err
	}
	d := newDaemon()
	l, hello, err := d.takeLink(socket, f)
	if err != nil {
		return err
	}
	listener, err := d.settle(hello.Hello, launch.Env)
	if errors.Is(err, sock.ErrInUse) {
		return nil // another daemon came first, and the link process turns to it
	}
	_ = wire.WriteFrame(socket, wire.Frame{Kind: wire.KindDone}) // if that process is gone, so is the link
	if err == nil {
		defer close(d.ended)
		defer listener.Close()
		defer os.Remove(agentPath(d.socket))
		defer login.Pin(binDir())()
		err = d.startLead(&hello, launch)
	}
	if err != nil {
		refusal := refusalOf(err)
		refusal.Hint = cmp.Or(refusal.Hint, "nothing was started; mend that on the host, or run `tethermux doctor`")
		l.refuse(refusal)
		return err
	}
	d.welcomeFirst(l, hello)
	go d.accept(listener)
	go func() {
		<-stop
		d.kill(wire.Kill{Daemon: d.id, Surface: relay.NoSurface})
	}()
	d.keepCrashes()
	d.live()
	return nil
}

func newDaemon() *daemon {
	d := &daemon{
		id: string(relay.NewWorkspaceID()), started: time.Now(), children: newChildren(),
		opened: make(chan struct{}), ended: make(chan struct{}), surfaces: map[relay.SurfaceID]*surface{},
	}
	d.changed.L = &d.mu
	d.updates = &updates{daemon: d, touched: map[relay.SurfaceID]bool{}, bells: map[relay.SurfaceID]bool{}}
	return d
}

// settle takes the workspace's name and socket.
func (d *daemon) settle(hello wire.Hello, env []string) (_ *net.UnixListener, err error) {
	if hello.Launch == nil || !hello.Launch.Workspace.Valid() {
		return nil, fmt.Errorf("%w: no workspace to start", wire.ErrProtocol)
	}
	d.name, d.workspace, d.rules, d.term = hello.Name, hello.Launch.Workspace, hello.Rules, login.Term(hello.Term, env)
	d.ledger = ledger.NewLedger(planner.Snapshot{Workspace: d.workspace, PTY: true})
	d.journal.header = func() wire.Frame { return wire.Message(wire.KindRemains, 0, d.welcome()) }
	if d.journal.path, err = journalPath(d.name, d.id); err != nil {
		return nil, err
	}
	if d.socket, err = socketPath(d.name); err != nil {
		return nil, err
	}
	return sock.Listen(d.socket)
}

func (d *daemon) startLead(hello *adoption, launch wire.Invocation) error {
	var warning error
	if d.shells, warning = login.NewShells(binDir()); warning != nil {
		hello.Warnings = append(hello.Warnings, warning.Error())
	}
	if hello.Launch.Spec.Pipes {
		d.headless = &headless{children: d.children, pipes: wire.NewPipes(true)}
	}
	d.ledger.Hold(wire.Holding{Surface: relay.Lead, Maker: relay.NoSurface, Run: 1})
	d.surfaces[relay.Lead] = &surface{}
	d.tmux = shim.NewServer(shimapi.Config{Host: d, Name: d.name, Workspace: d.workspace, Socket: d.socket, Env: launch.Env})
	size := hello.Size
	if size.Cols <= 0 || size.Rows <= 0 {
		size = wire.Size{Cols: 80, Rows: 24}
	}
	lead := shimapi.Process{Command: launch.Argv, Exec: true, Dir: launch.Dir, Inherited: launch.Env}
	if err := d.tmux.StartLead(lead, size.Cols, size.Rows); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	started := outcome(wire.Started, relay.Lead, nil)
	started.Argv = launch.Argv
	d.record(started)
	return nil
}

// welcomeFirst attaches the first link and its view of the lead, whose output is read only from then on.
func (d *daemon) welcomeFirst(l *link, hello adoption) {
	d.mu.Lock()
	d.attach(l, hello, true)
	d.mu.Unlock()
	if view := hello.Launch.View; view != nil {
		l.open(wire.FirstView, *view)
	}
	l.begin(hello.Hello)
	close(d.opened)
	go l.serve()
}

// catchSignals returns the orders to stop. Signals are caught and never ignored, so
// that children start with the defaults even if whatever started us ignored some.
func catchSignals() <-chan os.Signal {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	return stop
}

// keepCrashes sends a panic's stack to a file beside the journal, since a daemon has no stderr.
func (d *daemon) keepCrashes() {
	path := filepath.Join(filepath.Dir(d.journal.path), "crash.log")
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{}) // it is only an aid
		file.Close()
	}
}

// tuneRuntime trades collector time, of which pane bytes need none, for a small heap.
func tuneRuntime() {
	debug.SetGCPercent(40)
}

func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(syscall.ENOTSOCK, conn.Close())
	}
	return unix, nil
}
