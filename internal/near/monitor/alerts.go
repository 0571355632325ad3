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
	// local is set if the last report was a proxy's, which has given its alerts.
	local bool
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
			known = a.start(r.Known)
			known.Observe(r.Status.Panes, r.Status.Closed, false)
		case r.Err == nil:
			// A proxy that has only just started is not watched yet.
			proxied := r.Local || r.Status.Attached && client.Attached(r.Folder.Name)
			known.Observe(r.Status.Panes, nil, !proxied)
			known.Observe(nil, r.Status.Closed, !proxied && !known.local)
		case known == nil:
			continue
		}
		known.local = r.Local
		a.byDaemon[r.Stored.Daemon] = known
	}
	for _, ended := range before {
		ended.stop()
	}
}

func (a *Alerts) start(k Known) *alerting {
	settings, err := config.Load(k.Stored.Config, k.Stored.Target.Account())
	if err != nil {
		a.Warn(err)
		settings = config.Default()
	}
	ctx, stop := context.WithCancel(context.Background())
	alerter := notify.NewAlerter(notify.AlerterOptions{
		Workspace: k.Folder.Name, Host: k.Stored.Target.Host(), Terminal: a.Terminal, Warn: a.Warn,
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
