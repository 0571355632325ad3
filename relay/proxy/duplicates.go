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

// duplicateFilter keeps a program's own notification and an alert from both telling of one prompt. The alert wins,
// since it has the command. But in a pane that the user has just typed in, the alert is put off, and there the first wins.
type duplicateFilter struct {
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

func newDuplicateFilter(settings func() *config.Settings) *duplicateFilter {
	return &duplicateFilter{settings: settings, hasState: map[relay.SurfaceID]bool{}, reportedAt: map[relay.SurfaceID]time.Time{}}
}

func (f *duplicateFilter) setShowsText(shows bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.showsText = shows
}

func (f *duplicateFilter) described(p wire.Pane) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hasState[p.ID] = p.Agent.State != "" && !p.Agent.Exited
}

func (f *duplicateFilter) reported(id relay.SurfaceID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reportedAt[id] = time.Now()
}

func (f *duplicateFilter) typed(id relay.SurfaceID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.typedIn = id
	f.typedAt = time.Now()
	f.toldAt = time.Time{}
	f.ownStandsIn = false
}

func (f *duplicateFilter) forget(id relay.SurfaceID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.hasState, id)
	delete(f.reportedAt, id)
}

// mayNotify reports whether a pane's own notification is to be shown.
func (f *duplicateFilter) mayNotify(id relay.SurfaceID) bool {
	const oneNotification = time.Second // A kitty notification takes several sequences, which all come within this time.
	notify := f.settings().Notify
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case !f.hasState[id] && time.Since(f.reportedAt[id]) > wire.Heartbeat:
		return true
	case !slices.Contains(notify.On, agentstate.Blocked), len(notify.Command) == 0 && !f.showsText:
		return true
	case len(notify.Command) > 0, id != f.typedIn, time.Since(f.typedAt) > agent.Attention:
		return false
	case f.toldAt.IsZero():
		f.toldAt = time.Now()
		f.ownStandsIn = true
	}
	return f.ownStandsIn && time.Since(f.toldAt) < oneNotification
}

// mayAlert reports whether an alert is to be shown on the terminal.
func (f *duplicateFilter) mayAlert(e alert.Event) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if e.State != agentstate.Blocked {
		return true
	}
	if f.ownStandsIn && e.Pane == f.typedIn && time.Since(f.toldAt) < agent.Attention {
		f.ownStandsIn = false
		return false
	}
	if e.Pane == f.typedIn && f.toldAt.IsZero() {
		f.toldAt = time.Now()
	}
	return true
}
