package proxy

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"tethermux/internal/near/config"
	"tethermux/internal/near/notify"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

var errNobodyHere = errors.New("nobody is here to be alerted")

// alerts gives the user the daemon's alerts, each once and few at a time.
type alerts struct {
	// ctx ends with the proxy. present is set if it shows panes to somebody.
	ctx      context.Context
	present  atomic.Bool
	alerter  *notify.Alerter
	settings func() *config.Settings
	// pace is more generous than the daemon's own, so it holds back only a host that floods.
	pace *rate.Limiter

	mu sync.Mutex
	// given has the latest alerts. The daemon sends those again whose confirmation is lost, in any order.
	given []alertKey
}

// maxGiven is more alerts than the daemon's pace lets through while a link dies.
const maxGiven = 64

type alertKey struct {
	pane   relay.SurfaceID
	change uint64
	state  agentstate.State
}

// give returns nil once the user has had an alert. After an error, the daemon gives it on the host.
func (a *alerts) give(call context.Context, next wire.Alert) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next.Name, next.Status = fault.Short(next.Name), next.Status.Clean()
	key := alertKey{next.Pane, next.Status.Change, next.Status.State}
	switch {
	case !a.present.Load() || a.ctx.Err() != nil:
		return errNobodyHere
	case slices.Contains(a.given, key):
		return nil
	case !slices.Contains(a.settings().Notify.On, next.Status.State):
		return nil
	}
	if err := a.pace.Wait(call); err != nil {
		return err
	}
	// A notifier that has been started is left to finish, so that a detach neither loses its alert nor has the host repeat it.
	a.alerter.Give(context.WithoutCancel(call), alert.Alert{Pane: next.Pane, Name: next.Name, Status: next.Status, HostProgram: fault.Path(next.Program)})
	a.given = append(a.given[max(len(a.given)+1-maxGiven, 0):], key)
	return nil
}
