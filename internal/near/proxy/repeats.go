package proxy

import (
	"slices"
	"sync"
	"time"

	"tethermux/internal/near/config"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// repeats keeps a program's own notification and an alert from both telling of one prompt. The alert wins,
// since it has the command. But in a pane that the user has just typed in, the alert is put off, and there the first wins.
type repeats struct {
	settings func() *config.Settings

	// mu is taken under a view's lock, and nothing is called under it.
	mu sync.Mutex
	// showsText is set if the terminal or the viewer shows an alert as more than a bell.
	showsText bool
	// hasState has the panes whose program has a state, and reportedAt the time of a pane's last report, which its output brings sooner.
	hasState   map[relay.SurfaceID]bool
	reportedAt map[relay.SurfaceID]time.Time
	// typedIn had the user's last key, at typedAt. toldAt is when the user was first notified after that.
	typedIn         relay.SurfaceID
	typedAt, toldAt time.Time
	// ownStandsIn is set if that was by the program itself, and no alert has yet been left out for it.
	ownStandsIn bool
}

func newRepeats(settings func() *config.Settings) *repeats {
	return &repeats{settings: settings, hasState: map[relay.SurfaceID]bool{}, reportedAt: map[relay.SurfaceID]time.Time{}}
}

func (r *repeats) setShowsText(shows bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.showsText = shows
}

func (r *repeats) described(p wire.Pane) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hasState[p.ID] = p.Agent.State != "" && !p.Agent.Exited
}

func (r *repeats) reported(id relay.SurfaceID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reportedAt[id] = time.Now()
}

func (r *repeats) typed(id relay.SurfaceID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.typedIn = id
	r.typedAt = time.Now()
	r.toldAt = time.Time{}
	r.ownStandsIn = false
}

func (r *repeats) forget(id relay.SurfaceID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.hasState, id)
	delete(r.reportedAt, id)
}

// mayNotify reports whether a pane's own notification is to be shown.
func (r *repeats) mayNotify(id relay.SurfaceID) bool {
	const oneNotification = time.Second // A kitty notification takes several sequences, which all come within this time.
	notify := r.settings().Notify
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !r.hasState[id] && time.Since(r.reportedAt[id]) > wire.Heartbeat:
		return true
	case !slices.Contains(notify.On, agentstate.Blocked), len(notify.Command) == 0 && !r.showsText:
		return true
	case len(notify.Command) > 0, id != r.typedIn, time.Since(r.typedAt) > agent.Attention:
		return false
	case r.toldAt.IsZero():
		r.toldAt = time.Now()
		r.ownStandsIn = true
	}
	return r.ownStandsIn && time.Since(r.toldAt) < oneNotification
}

// mayAlert reports whether an alert is to be shown on the terminal.
func (r *repeats) mayAlert(e alert.Event) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.State != agentstate.Blocked {
		return true
	}
	if r.ownStandsIn && e.Pane == r.typedIn && time.Since(r.toldAt) < agent.Attention {
		r.ownStandsIn = false
		return false
	}
	if e.Pane == r.typedIn && r.toldAt.IsZero() {
		r.toldAt = time.Now()
	}
	return true
}
