package notify

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"tethermux/internal/near/config"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// maxClosed is more closed panes than a daemon tells of at once.
const maxClosed = 256

// AlerterOptions do not change.
type AlerterOptions struct {
	Workspace, Host string
	// HostProgram is the path of the host binary, as the host says.
	HostProgram string
	// Settings is called for each use, since the config file may be saved meanwhile.
	Settings func() config.Notify
	// Terminal gives an alert when there is no command, or it has failed. Its texts are fit to show.
	Terminal func(alert.Event)
	Warn     func(error)
}

// Alerter follows the panes of one workspace.
type Alerter struct {
	options AlerterOptions
	queue   *alert.Queue

	mu     sync.Mutex
	closed []relay.SurfaceID
}

// NewAlerter returns an alerter that gives nothing until Run is called.
func NewAlerter(o AlerterOptions) *Alerter { return &Alerter{options: o, queue: alert.NewQueue()} }

// Observe takes the host's word on some open and closed panes, and never blocks. Unless it is news, it
// only tells how things stood when the user came.
func (a *Alerter) Observe(open, closed []wire.Pane, news bool) {
	on := a.options.Settings().On
	if !news {
		on = nil
	}
	observe := func(p wire.Pane) {
		a.queue.Observe(alert.Alert{Pane: p.ID, Name: fault.Short(p.Name), Status: p.Agent.Clean(), HostProgram: a.options.HostProgram}, on)
	}
	for _, p := range open {
		observe(p)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range closed[:min(len(closed), maxClosed)] {
		if !slices.Contains(a.closed, p.ID) {
			observe(p)
			a.queue.Forget(p.ID)
			a.closed = append(slices.Delete(a.closed, 0, max(len(a.closed)+1-maxClosed, 0)), p.ID)
		}
	}
}

// Run gives the alerts, one at a time, until ctx ends.
func (a *Alerter) Run(ctx context.Context) {
	for next, ok := a.queue.Next(ctx); ok; next, ok = a.queue.Next(ctx) {
		a.Give(ctx, next)
	}
}

// Give alerts the user at once, and waits for their command if they have one.
func (a *Alerter) Give(ctx context.Context, next alert.Alert) {
	settings := a.options.Settings()
	event := next.Event(a.options.Workspace, a.options.Host, settings.Redactor)
	if argv := settings.Command; len(argv) > 0 {
		err := alert.Run(ctx, argv, nil, event)
		if err == nil || ctx.Err() != nil {
			return
		}
		a.options.Warn(fmt.Errorf("[notify] command %w", err))
	}
	a.options.Terminal(event)
}
