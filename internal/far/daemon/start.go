package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/login"
	"tethermux/internal/far/pane"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim"
)

// Run runs a workspace until its last process has ended. The link process that starts
// it sends the lead's launch as an invocation, and then offers it the first link.
func Run() error {
	tuneRuntime()
	signals := make(chan os.Signal, 8)
	keeper.CatchSignals(signals)
	children, err := proc.Connect()
	if err != nil {
		return err
	}
	launcher, err := children.Launcher()
	if err != nil {
		return err
	}
	socket := &wire.Socket{UnixConn: launcher}
	lead, err := wire.ReadInvocation(socket)
	if err != nil {
		return err
	}
	f, err := wire.ReadFrame(socket, nil)
	if err != nil {
		return err
	}
	l, offer, err := takeLink(socket, f)
	if err != nil {
		return err
	}
	var listener *sock.Listener
	d, err := newDaemon(&offer, lead.Env, children)
	if err == nil {
		listener, err = sock.NewListener(d.socket)
	}
	if errors.Is(err, sock.ErrInUse) {
		return nil // another daemon came first, and the link process turns to it
	}
	_ = wire.WriteFrame(socket, wire.Frame{Kind: wire.KindDone}) // if that process is gone, so is the link
	if err == nil {
		defer close(d.ended)
		node, _ := os.Hostname() // it is only for messages
		d.upkeep = startUpkeep(identity{Name: d.name, Daemon: d.id, Node: node, Socket: d.socket, PID: os.Getpid()}, listener, d.log)
		defer d.upkeep.stop()
		d.spawner.Restore = d.upkeep.restoreHome
		defer d.uploads.Remove()
		err = d.startLead(lead, offer.Launch.Purpose, offer.Size)
	}
	if err != nil {
		refusal := refusalOf(err)
		refusal.Hint = cmp.Or(refusal.Hint, "nothing was started; mend that on the host, or run `tethermux doctor`")
		l.refuse(refusal)
		return err
	}
	d.attachFirstLink(l, offer)
	go d.accept(listener)
	go d.handleSignals(signals)
	d.runUntilEmpty()
	return nil
}

// newDaemon joins the parts of a workspace that has no pane yet. It may add warnings to the offer.
func newDaemon(offer *linkOffer, env []string, children *proc.Children) (*Daemon, error) {
	if offer.Launch == nil || !offer.Launch.Workspace.Valid() {
		return nil, fmt.Errorf("%w: no workspace to start", wire.ErrProtocol)
	}
	stateDir, err := login.StateDir()
	if err != nil {
		return nil, err
	}
	socket, err := socketPath(offer.Name)
	if err != nil {
		return nil, err
	}
	shells, warning := login.NewShells(binDir())
	if warning != nil {
		offer.Warnings = append(offer.Warnings, warning.Error())
	}
	d := &Daemon{
		id: string(relay.NewWorkspaceID()), name: offer.Name, socket: socket, workspace: offer.Launch.Workspace,
		started: time.Now(), ended: make(chan struct{}),
	}
	d.uplink = &uplink{attached: d.linkAttached, detached: d.linkDetached}
	d.log = newLogger(stateDir, d.name, d.uplink.warn)
	greeting := wire.Welcome{Version: wire.Version, Daemon: d.id, Workspace: d.workspace, PTY: true, Features: features, Account: login.UserName()}
	d.admitter = newAdmitter(greeting, offer.Rules, d.uplink, statePaths(login.StateDirs(), d.name, d.id, journalSuffix))
	d.journal = d.admitter.journal
	d.journal.Panicked = d.log.panicked
	d.uploads = uploadFolder(stateDir, d.name)
	children.Limits = offer.Limits
	d.spawner = &proc.Spawner{Children: children, Shells: shells, Workspace: d.workspace, Socket: socket, Term: login.Term(offer.Term, env), Env: env}
	shells.Spare = spareShimDir(socket, d.id)
	d.spawner.Browser = installBrowser(binDir())
	d.pipes = pane.NewPipes(children, offer.Launch.Spec)
	d.agents = &agents{queue: alert.NewQueue(), attached: func() bool { return d.uplink.current() != nil }, notify: d.runHostCommand}
	d.updates = newUpdates(d.uplink, d.log, d.prepare)
	d.panes = pane.NewSet(d.spawner, d.pipes, pane.Events{
		Changed: d.updates.paneChanged, Titled: d.paneActed, Bell: d.updates.bell, Agent: d.agentChanged,
		Panicked: d.log.panicked, Exited: d.paneExited, Closed: d.paneClosed,
	})
	d.tmux = shim.NewServer(shimapi.Config{Host: d, Name: d.name, Workspace: d.workspace, Socket: socket, Env: env})
	d.updates.model = d.tmux
	d.updates.panes = d.panes
	return d, nil
}

func (d *Daemon) startLead(lead wire.Invocation, purpose wire.Purpose, size wire.Size) error {
	if size.Cols <= 0 || size.Rows <= 0 {
		size = wire.Size{Cols: 80, Rows: 24}
	}
	if err := d.tmux.StartLead(leadProcess(lead), size.Cols, size.Rows); err != nil {
		return err
	}
	d.leadStarted(relay.Lead, purpose, lead)
	return nil
}

// attachFirstLink attaches the first link and its view of the lead, whose output is read only from then on.
func (d *Daemon) attachFirstLink(l *link, offer linkOffer) {
	d.attachLink(l, offer, true)
	if view := offer.Launch.View; view != nil {
		d.onOpen(l, wire.FirstView, *view)
		if lead := d.panes.Get(relay.Lead); lead != nil && view.Size.Cols > 0 {
			lead.ExpectTraits()
		}
	}
	d.catchUp(l, offer.Hello)
	d.panes.StartReading()
	go d.serveLink(l, nil)
}

// handleSignals ends the workspace on a signal, except that SIGUSR1 puts its files back, as it does tmux's socket.
func (d *Daemon) handleSignals(signals <-chan os.Signal) {
	for sig := range signals {
		if sig == syscall.SIGUSR1 {
			d.upkeep.check()
		} else {
			d.kill(wire.Kill{Daemon: d.id, Surface: relay.NoSurface})
		}
	}
}
