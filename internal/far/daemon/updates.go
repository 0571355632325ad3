package daemon

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/pane"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// changeDelay is how long a change waits for others to join it. Programs animate their titles, so those wait titleDelay.
	changeDelay = 2 * time.Millisecond
	titleDelay  = 50 * time.Millisecond
	// updateBatch keeps each update far below the size that a proxy accepts.
	updateBatch = 64
	// maxLabel is more than any viewer shows of a title or name.
	maxLabel = 512
)

// model is the shim's account of panes and windows.
type model interface {
	// Changes returns what has changed since the last call, or everything.
	Changes(all bool) wire.Update
	Describe(id relay.SurfaceID) (p wire.Pane, open bool)
}

// updates gathers changes for the viewer. Noting one never blocks, and while an update waits for the link, later ones merge.
type updates struct {
	model  model
	panes  *pane.Set
	uplink *uplink
	log    *logger
	// last returns the number of the last entry so far.
	last func() uint64
	// prepare redacts and cuts what is told of a pane.
	prepare func(*wire.Pane)
	// watchers are told of changes, but not of titles, which programs animate.
	watchers syncutil.Broadcast
	// sending keeps updates in the order in which they were read from the model.
	sending sync.Mutex

	mu             sync.Mutex
	changed, bells map[relay.SurfaceID]bool
	// all is set if the next update is to have everything, and detaches if it asks the proxy to leave.
	all, detaches bool
	timer         *time.Timer
	due           time.Time
}

func newUpdates(up *uplink, log *logger, prepare func(*wire.Pane)) *updates {
	return &updates{uplink: up, log: log, prepare: prepare, changed: map[relay.SurfaceID]bool{}, bells: map[relay.SurfaceID]bool{}}
}

// paneChanged says that what a pane's terminal knows has changed; with NoSurface, that the model has.
func (u *updates) paneChanged(id relay.SurfaceID) {
	u.note(id, changeDelay)
	u.watchers.Notify()
}

func (u *updates) paneClosed(id relay.SurfaceID) {
	u.mu.Lock()
	delete(u.changed, id)
	delete(u.bells, id)
	u.mu.Unlock()
	u.paneChanged(relay.NoSurface)
}

func (u *updates) titleChanged(id relay.SurfaceID) { u.note(id, titleDelay) }

func (u *updates) bell(id relay.SurfaceID) {
	u.mu.Lock()
	u.bells[id] = true
	u.mu.Unlock()
	u.note(relay.NoSurface, titleDelay)
}

func (u *updates) note(id relay.SurfaceID, delay time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if id != relay.NoSurface {
		u.changed[id] = true
	}
	switch due := time.Now().Add(delay); {
	case u.timer == nil:
		u.timer = time.AfterFunc(delay, u.flush)
		u.due = due
	case u.due.IsZero() || due.Before(u.due):
		u.timer.Reset(delay)
		u.due = due
	}
}

// detach asks the attached proxy, if there is one, to leave.
func (u *updates) detach() {
	u.mu.Lock()
	u.detaches = true
	u.mu.Unlock()
	u.note(relay.NoSurface, 0)
}

// resend gives a session the whole state with its next update.
func (u *updates) resend(s *session) {
	u.mu.Lock()
	u.all = true
	u.mu.Unlock()
	syncutil.TrySend(s.updateDue, struct{}{})
	u.watchers.Notify()
}

func (u *updates) flush() {
	defer u.log.recoverFrom("skipped an update of the panes")
	u.mu.Lock()
	u.due = time.Time{}
	u.mu.Unlock()
	if s := u.uplink.current(); s != nil {
		syncutil.TrySend(s.updateDue, struct{}{})
	} else {
		u.take(nil) // A session that comes later starts with everything.
	}
}

// take returns what has changed, if s is the current session or, for nil, if there is none.
func (u *updates) take(s *session) (update wire.Update) {
	u.sending.Lock()
	defer u.sending.Unlock()
	u.mu.Lock()
	if u.uplink.current() != s {
		u.mu.Unlock()
		return update
	}
	changed, bells, all, detaches := u.changed, u.bells, u.all, u.detaches
	u.changed, u.bells = map[relay.SurfaceID]bool{}, map[relay.SurfaceID]bool{}
	u.all, u.detaches = false, false
	u.mu.Unlock()

	update = u.model.Changes(all)
	update.Bells, update.Detach = slices.Sorted(maps.Keys(bells)), detaches
	for _, p := range update.Panes {
		delete(changed, p.ID)
	}
	for id := range changed {
		if p, open := u.model.Describe(id); open {
			update.Panes = append(update.Panes, p)
		}
	}
	return update
}

// send blocks until a session's link has taken what has changed.
func (u *updates) send(s *session, stream *link.Stream) {
	defer u.log.recoverFrom("skipped an update of the panes")
	update := u.take(s)
	for i := range update.Panes {
		p := &update.Panes[i]
		if t := u.panes.Get(p.ID); t != nil {
			t.Describe(p)
		}
		u.prepare(p)
	}
	for i := range update.Windows {
		clip(&update.Windows[i].Name, &update.Windows[i].Session)
	}
	update.Preview = s.feed.Preview()
	if reflect.ValueOf(update).IsZero() {
		return
	}
	update.Last = u.last()
	// Panes go first, so that no layout names one that the proxy has not heard of.
	for ; len(update.Panes) > updateBatch; update.Panes = update.Panes[updateBatch:] {
		_ = link.Send(stream, wire.Update{Panes: update.Panes[:updateBatch], Last: update.Last, Preview: update.Preview}) // The session finds a failure itself.
	}
	_ = link.Send(stream, update)
}

func clip(labels ...*string) {
	for _, label := range labels {
		*label = (*label)[:min(len(*label), maxLabel)]
	}
}
