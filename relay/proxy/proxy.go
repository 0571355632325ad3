// Package proxy is the near side of a workspace. It keeps a link to the daemon, passes what that asks
// for to the gate, and shows its panes on this machine.
//
// Three tables say what it responds to: session.handlers for the host, keyHandlers for the keyboard, and requests.handlers for other commands.
package proxy

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/time/rate"

	"github.com/rs/zerolog"

	"tethermux/internal/near/collect"
	"tethermux/internal/near/config"
	"tethermux/internal/near/desk"
	"tethermux/internal/near/forward"
	"tethermux/internal/near/gate"
	"tethermux/internal/near/notify"
	"tethermux/internal/near/self"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/near/viewer/pick"
	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// StatusUnreachable is ssh's exit status for a connection that failed.
const StatusUnreachable = 255

// Options are what the tethermux command has worked out from its arguments. Only that command can fill them.
type Options struct {
	Folder state.Folder
	// SharedLog is the folder whose audit log a temporary workspace writes to. Its own goes when it ends.
	SharedLog  string
	Target     transport.Target
	ConfigFile string
	Settings   config.Settings
	// WatchConfig has a saved config replace Settings.
	WatchConfig bool
	// TrimMemory has the whole process give memory back after each burst of work.
	TrimMemory bool
	// Launch is started if the workspace is not running. With Exclusive it is an error if it is.
	Launch    *launch.Spec
	Exclusive bool
	// Names and Restart are as in wire.Launch. Renamed is shown if the workspace is started.
	Names   []string
	Restart bool
	Renamed string
	// Connection, if set, is that of a RenameError.
	Connection *Connection
	// Lead is stored if Launch is started.
	Lead *state.Lead
	// Unused is shown if the workspace was running, so that Launch was not used.
	Unused string
	// Detach leaves as soon as the workspace has started.
	Detach bool
	// Forwards are those of -L.
	Forwards []wire.Forward
	Viewer   pick.Choice
	// Focus is a pane to go to, once the panes are shown.
	Focus *relay.SurfaceID

	Stdin, Stdout *os.File
	Stderr        io.Writer
	// Signals end the proxy, but for SIGWINCH and the SIGINT of a lead on pipes.
	Signals <-chan os.Signal
	// Debug is written to DebugLog, if that is set, with the patterns in force redacted.
	Debug    zerolog.Logger
	DebugLog io.Writer
}

// Proxy joins the parts, and owns signals and shutdown.
type Proxy struct {
	Options
	lead       leadKind
	forwards   *forward.Set
	connector  *connector
	handshaker *handshaker
	gate       *gate.Gate
	desk       *desk.Desk
	display    *display
	notifier   *notifier
	control    *controlServer
	store      *store
	alerts     *alerts
	trimmer    *footprint.Trimmer // It is nil without TrimMemory.
	focusOnce  sync.Once
	reloaded   atomic.Pointer[config.Settings]

	// killed is set once the user has killed the workspace.
	killed atomic.Bool
	// warnOfCopy tells of the first clipboard write that followed no key.
	warnOfCopy sync.Once

	// daemon and workspace are set before welcomed is closed, at the first welcome.
	daemon    string
	workspace relay.WorkspaceID
	welcomed  chan struct{}
	// end is set before ctx ends. saved is closed once the log and the state are final.
	ctx      context.Context
	cancel   context.CancelFunc
	finished sync.Once
	end      ending
	saved    chan struct{}
	workers  sync.WaitGroup
}

func newProxy(o Options) (*Proxy, error) {
	name := o.Folder.Name
	p := &Proxy{Options: o, welcomed: make(chan struct{}), saved: make(chan struct{})}
	p.reloaded.Store(&o.Settings)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	if o.DebugLog != nil {
		p.Debug = o.Debug.Output(redact.NewWriter(o.DebugLog, p.redactor))
		p.Debug.Debug().Str("host", o.Target.Host()).Str("viewer", o.Viewer.Description).Msg("started")
	}
	n := &notifier{ctx: p.ctx, host: o.Target.Host(), folder: o.Folder.Path, prefix: o.Settings.Viewer.DetachKey, stderr: o.Stderr, debug: p.Debug}
	n.redactor = p.redactor
	p.notifier = n
	p.connector = newConnector(o.Target, o.Connection, n, link.Options{Paced: true, Panicked: n.panicked, Received: func(size int) { p.trimmer.Note(size) }})
	p.handshaker = &handshaker{proxy: p, id: string(relay.NewWorkspaceID())}
	p.display = newDisplay(p.ctx, displayOptions{
		name: name, viewer: o.Viewer, prefix: n.prefix, predict: o.Settings.Viewer.Predict == "auto", mayCopy: p.mayCopy,
		pasted: p.pasted, copied: func(text []byte) { p.desk.Copied(text) },
		settings: p.settings,
		keys:     p.keyHandlers(), retry: p.connector.retryNow, detach: p.detach, warn: n.warnError, panicked: n.panicked,
	})
	n.screen = &p.display.banners
	if o.TrimMemory {
		p.trimmer = footprint.NewTrimmer(p.display.shrink)
	}
	p.lead = terminalLead{p}
	var observer gate.Observer = p.display
	if o.Launch != nil && o.Launch.Pipes {
		piped := newPipedLead(p)
		p.lead, observer = piped, piped
	}
	options, err := collect.GateOptions(o.Folder, o.Target, o.Settings, n.warn)
	if err != nil {
		return nil, err
	}
	options.Dir = cmp.Or(o.SharedLog, options.Dir)
	options.Executable, options.Observer = self.Path, observer
	options.Remember = func(given state.Policies) { p.store.update(func(w *state.Workspace) { w.Policies = given }) }
	p.gate = gate.New(options)
	socket := options.Near.Socket
	p.forwards = p.newForwards()
	p.desk = p.newDesk(socket)
	p.control = &controlServer{name: name, path: socket, handlers: requests{p}.handlers, warn: n.warnError, panicked: n.panicked}
	p.control.ended, p.control.end = context.WithCancel(context.Background())
	p.alerts = &alerts{ctx: p.ctx, settings: p.settings, pace: rate.NewLimiter(1, 8)}
	p.alerts.alerter = notify.NewAlerter(notify.AlerterOptions{
		Workspace: name, Host: o.Target.Host(), Terminal: p.display.attention.notifyTerminal, Warn: n.warnError,
		Settings: func() config.Notify { return p.settings().Notify },
	})
	p.store = &store{folder: o.Folder, settings: p.settings, warn: n.warnError}
	return p, nil
}

// Run opens or attaches a workspace, and returns when that has ended or the user has left it.
// The status is the one to exit with, also beside an error.
func Run(o Options) (int, error) {
	p, err := newProxy(o)
	if err != nil {
		return 1, err
	}
	defer self.RemoveCopy()
	return p.lead.run()
}

// handleSignals runs until the proxy has ended. Interrupts is nil unless the lead is on pipes.
func (p *Proxy) handleSignals(interrupts chan<- os.Signal) {
	for {
		select {
		case <-p.ctx.Done():
			return
		case sig := <-p.Signals:
			number, _ := sig.(syscall.Signal)
			switch {
			case number == syscall.SIGWINCH:
				if own := p.display.own; own != nil {
					own.view.Resized()
					p.display.driver.Resized()
				}
			case number == syscall.SIGINT && interrupts != nil && syncutil.IsClosed(p.welcomed):
				syncutil.TrySend(interrupts, sig)
			default:
				p.finish(ending{status: 128 + int(number), reason: sig.String(), message: p.detachMessage()})
			}
		}
	}
}
