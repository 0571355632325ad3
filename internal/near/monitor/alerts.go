package monitor

import (
	"context"
	"sync"

	"tethermux/internal/near/client"
	"tethermux/internal/near/config"
	"tethermux/internal/near/notify"
	"tethermux/internal/shared/alert"
)

// Alerts gives the alerts of watched workspaces, but for those whose proxy on this machine does.
// It is not safe for concurrent use.
type Alerts struct {
	Terminal func(alert.Event)
	Warn     func(error)

	byDaemon map[string]*alerting
	running  sync.WaitGroup
}

type alerting struct {
	*notify.Alerter
	stop context.CancelFunc
	// proxied is set if a proxy on this machine gave the alerts of the last report.
	proxied bool
}

// Observe takes the latest report of every workspace.
func (a *Alerts) Observe(reports []Report) {
	before := a.byDaemon
	a.byDaemon = map[string]*alerting{}
	for _, r := range reports {
		known := before[r.Stored.Daemon]
		delete(before, r.Stored.Daemon)
		switch {
		case r.Err == nil && known == nil:
			known = a.start(r.Known, r.Status.Program)
			known.Observe(r.Status.Panes, r.Status.Closed, false)
			known.proxied = r.Local
		case r.Err == nil:
			// A proxy that has only just started is not watched yet.
			proxied := r.Local || r.Status.Attached && client.Attached(r.Folder.Name)
			// The first report after a proxy has left may hold what that has already told.
			known.Observe(r.Status.Panes, r.Status.Closed, !proxied && !known.proxied)
			known.proxied = proxied
		case known == nil:
			continue
		}
		a.byDaemon[r.Stored.Daemon] = known
	}
	for _, ended := range before {
		ended.stop()
	}
}

func (a *Alerts) start(k Known, hostProgram string) *alerting {
	settings, err := k.Stored.LoadConfig()
	if err != nil {
		a.Warn(err)
		settings = config.Default()
	}
	ctx, stop := context.WithCancel(context.Background())
	alerter := notify.NewAlerter(notify.AlerterOptions{
		Workspace: k.Folder.Name, Host: k.Stored.Target.Host(), HostProgram: hostProgram, Terminal: a.Terminal, Warn: a.Warn,
		Settings: func() config.Notify { return settings.Notify },
	})
	a.running.Go(func() { alerter.Run(ctx) })
	return &alerting{Alerter: alerter, stop: stop}
}

// Close stops the alerts.
func (a *Alerts) Close() {
	a.Observe(nil)
	a.running.Wait()
}
