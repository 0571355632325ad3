package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"tethermux/internal/far/admit"
	"tethermux/internal/far/connect"
	"tethermux/internal/far/keeper"
	"tethermux/internal/far/login"
	"tethermux/internal/far/pane"
	"tethermux/internal/far/places"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/saved"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/far/transcript"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim"
)

// Run runs a workspace until its last process has ended, or until it hands the workspace to a later release.
func Run() error {
	if version, isTrial := os.LookupEnv(trialVariable); isTrial {
		return passTrial(version)
	}
	tuneRuntime()
	signals := make(chan os.Signal, 8)
	keeper.CatchSignals(signals)
	children, err := proc.Connect()
	if err != nil {
		return err
	}
	open := resume
	if children.Before == nil {
		open = create
	}
	d, err := open(children)
	if err != nil {
		return err
	}
	defer close(d.ended)
	defer d.cleanUp()
	go socketServer{d}.accept(d.upkeep.listener, d.callers.begin())
	go d.handleSignals(signals)
	d.runUntilEmpty()
	return nil
}

// create starts a new workspace. The link process that has started the keeper offers the lead and the first link.
func create(children *proc.Children) (*Daemon, error) {
	launcher, err := children.Launcher()
	if err != nil {
		return nil, err
	}
	started := make(chan *Daemon, 1)
	socket := &sock.Receiver{UnixConn: launcher}
	conn := link.New(socket, link.Options{Accepted: true})
	conn.Handle(connect.Adopt.Handle(func(call *link.Stream, offer connect.Offer) (link.Empty, error) {
		return link.Empty{}, serveFirstLink(call, socket, offer, children, started)
	}))
	go func() {
		defer close(started)
		_ = conn.Serve() // The link process has the handler's error.
	}()
	d := <-started
	if d == nil {
		return nil, errors.New("the workspace was not started")
	}
	return d, nil
}

// serveFirstLink starts the workspace, sends it on started, and serves the link that has asked for it.
func serveFirstLink(call *link.Stream, socket *sock.Receiver, offer connect.Offer, children *proc.Children, started chan<- *Daemon) error {
	d, err := start(&offer, children)
	if errors.Is(err, sock.ErrInUse) {
		return wire.Ending // Another daemon came first, and the link process turns to it.
	}
	if err != nil {
		return fault.New(cmp.Or(fault.Hint(err), "nothing was started; mend that on the host, or run `tethermux doctor`"), "%w", err)
	}
	conn, err := d.connections.takeOver(call, socket, offer)
	if err != nil && sock.Sandbox() != "" { // The link process has found that nobody could reach it again.
		_ = d.kill(relay.NoSurface) // Killing them all cannot fail.
	}
	var s *session
	if err == nil {
		s, err = d.connections.attach(conn, offer)
	}
	if err != nil || !offer.Hello.Launch.Viewed {
		d.startReading()
	}
	started <- d
	if err == nil {
		s.serve()
	}
	return err
}

// start takes the workspace's name on the host, and starts its lead. Its output is not read yet.
func start(offer *connect.Offer, children *proc.Children) (*Daemon, error) {
	hello := offer.Hello
	if offer.Lead == nil || hello == nil || hello.Launch == nil || !hello.Launch.Workspace.Valid() {
		return nil, fmt.Errorf("%w: no workspace to start", link.ErrProtocol)
	}
	socket, err := places.Socket(hello.Name)
	if err != nil {
		return nil, err
	}
	offer.Lead.Env = leadEnv(offer.Lead.Env)
	from := origin{
		id: string(relay.NewWorkspaceID()), name: hello.Name, socket: socket, workspace: hello.Launch.Workspace,
		term: login.Term(hello.Term, offer.Lead.Env), env: offer.Lead.Env, limits: offer.Limits, headless: hello.Launch.Spec.Headless,
	}
	m, err := openMemory(children)
	if err != nil {
		return nil, err
	}
	m.workspace.Write(saved.Archived(originKey, from.archive))
	m.change(func(s *settings) { s.Rules, s.Release = hello.Rules, hello.Release })
	d, err := newDaemon(from, m, children, hello.Launch.Spec.Pipes)
	if err != nil {
		return nil, err
	}
	listener, err := sock.NewListener(d.socket)
	if err != nil {
		return nil, err
	}
	d.startUpkeep(listener)
	d.saveRecent()
	if err := d.startLead(*offer.Lead, offer.Hello.Launch.Purpose, offer.Hello.Size); err != nil {
		d.cleanUp()
		return nil, err
	}
	children.Serving()
	return d, nil
}

// leadEnv returns a lead's environment as the sandbox has changed it, if there is one. The sandbox was started in that.
func leadEnv(resolved []string) []string {
	if sock.Sandbox() == "" {
		return resolved
	}
	isAdded := func(variable string) bool { // by the keeper's start, and the shells around it
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{sock.PrivateVariable, wire.DaemonVariable, "GOMAXPROCS", "PWD", "OLDPWD", "SHLVL", "_"}, name)
	}
	return append(slices.DeleteFunc(os.Environ(), isAdded), slices.DeleteFunc(resolved, func(variable string) bool { return !isAdded(variable) })...)
}

func (d *Daemon) cleanUp() {
	d.uploads.Remove()
	d.upkeep.stop()
}

// newDaemon joins the parts of a workspace that has no pane yet. With piped, its lead is to run on pipes.
func newDaemon(from origin, m *memory, children *proc.Children, piped bool) (*Daemon, error) {
	stateDir, err := login.StateDir()
	if err != nil {
		return nil, err
	}
	d := &Daemon{origin: from, memory: m, uplink: &uplink{}, ended: make(chan struct{})}
	d.life, d.endLife = context.WithCancel(context.Background())
	d.connections = &connections{daemon: d, aheadKey: wire.NewAheadKey()}
	d.notes.daemon = d
	d.lead.store = m.workspace
	d.deeds = transcript.New(deedsHost{d})
	d.log = newLogger(stateDir, d.name, d.uplink.warn)
	children.WarnWith(d.uplink.warn)
	shells, warning := login.NewShells(places.BinDir())
	if warning != nil {
		d.uplink.warn(warning.Error())
	}
	d.updates = newUpdates(d.uplink, d.log, d.prepare)
	d.admitter = admit.New(admit.Options{
		Identity: wire.Welcome{Version: wire.Version, Daemon: d.id, Workspace: d.workspace, PTY: true, Account: login.UserName()},
		Rules:    m.current().Rules, Store: m.gate, JournalPaths: places.StatePaths(login.StateDirs(), d.name, d.id, places.JournalSuffix),
		HeldChanged: func() { d.updates.paneChanged(relay.NoSurface) }, Prompts: panePrompts{d}, Panicked: d.log.panicked,
	})
	d.uploads = places.Uploads(stateDir, d.name)
	children.Limits = d.limits
	d.spawner = &proc.Spawner{Children: children, Shells: shells, Workspace: d.workspace, Socket: d.socket, Term: d.term, Env: d.env}
	d.spawner.Browser = installBrowser(places.BinDir())
	d.pipes = pane.NewPipes(children, launch.Spec{Pipes: piped, Headless: d.headless})
	d.alerts = &alerts{queue: alert.NewQueue(), uplink: d.uplink, onHost: d.runHostCommand, given: d.saveRecentSoon}
	d.panes = pane.NewSet(d.spawner, d.pipes, pane.Events{
		Changed: d.updates.paneChanged, Titled: d.paneActed, Bell: d.updates.bell, AgentChanged: d.agentChanged,
		Panicked: d.log.panicked, Exited: d.paneExited, Closed: d.paneClosed, Launching: d.deeds.Poke,
	})
	d.tmux = shim.NewServer(shimapi.Config{Host: shimHost{d}, Name: d.name, Workspace: d.workspace, Socket: d.socket, Env: d.env, Save: m.model.Save})
	d.updates.model = d.tmux
	d.updates.panes = d.panes
	d.updates.last = d.admitter.Last
	d.startReading = sync.OnceFunc(d.panes.StartReading)
	return d, nil
}

func (d *Daemon) startLead(lead wire.Invocation, purpose wire.Purpose, size wire.Size) error {
	if size.Cols <= 0 || size.Rows <= 0 {
		size = wire.Size{Cols: 240, Rows: 70} // Nobody views it, so a whole team can have room to be read.
	}
	if err := d.tmux.StartLead(leadProcess(lead), size.Cols, size.Rows); err != nil {
		return err
	}
	d.leadStarted(relay.Lead, purpose, lead)
	return nil
}

// handleSignals ends the workspace on a signal, except that SIGUSR1 puts its files back, as it does tmux's socket.
func (d *Daemon) handleSignals(signals <-chan os.Signal) {
	for sig := range signals {
		if sig == syscall.SIGUSR1 {
			d.upkeep.check()
		} else {
			d.stopped.Store(true)
			_ = d.kill(relay.NoSurface) // Killing them all cannot fail.
		}
	}
}
