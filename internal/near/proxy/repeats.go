package proxy

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/near/config"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// repeats decides which of a program's own notifications would only repeat an alert. Views call it under their locks, so it takes none.
type repeats struct {
	settings func() *config.Settings
	// showsText is set if the terminal or the viewer shows an alert as more than a bell.
	showsText atomic.Bool
	// hasState has the panes whose program has a state. reportedAt has the time of a pane's last report, which its output brings sooner.
	hasState, reportedAt sync.Map
}

func (r *repeats) described(p wire.Pane) {
	r.hasState.Store(p.ID, p.Agent.State != "" && !p.Agent.Exited)
}

func (r *repeats) reported(id relay.SurfaceID) { r.reportedAt.Store(id, time.Now()) }

func (r *repeats) forget(id relay.SurfaceID) {
	r.hasState.Delete(id)
	r.reportedAt.Delete(id)
}

// mayNotify reports whether a pane's own notification is to be shown.
func (r *repeats) mayNotify(id relay.SurfaceID) bool {
	hasState, _ := r.hasState.Load(id)
	reported, _ := r.reportedAt.Load(id)
	reportedAt, _ := reported.(time.Time)
	if hasState != true && time.Since(reportedAt) > wire.Heartbeat {
		return true
	}
	notify := r.settings().Notify
	return !slices.Contains(notify.On, agentstate.Blocked) || len(notify.Command) == 0 && !r.showsText.Load()
}
