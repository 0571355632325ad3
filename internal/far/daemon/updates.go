package daemon

import (
	"maps"
	"sync"
	"time"

	"tethermux/internal/far/pane"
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

// updates gathers changes for the viewer. Noting one never blocks.
type updates struct {
	model  model
	panes  *pane.Set
	uplink *uplink
	log    *logger
	// prepare redacts and cuts what is told of a pane.
	prepare func(*wire.Pane)
	// watchers are told of changes, but not of titles, which programs animate.
	watchers syncutil.Broadcast
	// sending keeps updates in the order in which they were read from the model.
	sending sync.Mutex

	mu             sync.Mutex
	changed, bells map[relay.SurfaceID]bool
	closed         []wire.Pane
	timer          *time.Timer
	due            time.Time
}

func newUpdates(up *uplink, log *logger, prepare func(*wire.Pane)) *updates {
	return &updates{uplink: up, log: log, prepare: prepare, changed: map[relay.SurfaceID]bool{}, bells: map[relay.SurfaceID]bool{}}
}

// paneChanged says that what a pane's terminal knows has changed; with NoSurface, that the model has.
func (u *updates) paneChanged(id relay.SurfaceID) {
	u.note(u.changed, id, changeDelay)
	u.watchers.Notify()
}

func (u *updates) paneClosed(last wire.Pane) {
	u.mu.Lock()
	u.closed = append(u.closed, last)
	u.mu.Unlock()
	u.paneChanged(relay.NoSurface)
}

func (u *updates) titleChanged(id relay.SurfaceID) { u.note(u.changed, id, titleDelay) }
func (u *updates) bell(id relay.SurfaceID)         { u.note(u.bells, id, titleDelay) }

func (u *updates) note(set map[relay.SurfaceID]bool, id relay.SurfaceID, delay time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if id != relay.NoSurface {
		set[id] = true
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

func (u *updates) flush() {
	defer u.log.recoverFrom("skipped an update of the panes")
	u.sending.Lock()
	defer u.sending.Unlock()
	u.mu.Lock()
	changed := maps.Clone(u.changed)
	bells := maps.Clone(u.bells)
	closed := u.closed[max(len(u.closed)-updateBatch, 0):]
	u.closed = nil
	clear(u.changed)
	clear(u.bells)
	u.due = time.Time{}
	u.mu.Unlock()

	update := u.model.Changes(false)
	l := u.uplink.current()
	if l == nil {
		return
	}
	for _, p := range update.Panes {
		delete(changed, p.ID)
	}
	for id := range changed {
		if p, open := u.model.Describe(id); open {
			update.Panes = append(update.Panes, p)
		}
	}
	for _, p := range closed {
		u.prepare(&p)
		update.Closed = append(update.Closed, p)
	}
	u.send(l.conn, update)
	for id := range bells {
		l.conn.Send(wire.Frame{Kind: wire.KindBell, Stream: uint32(id)})
	}
}

// sendAll gives a new link the whole state.
func (u *updates) sendAll(conn *wire.Conn) {
	u.sending.Lock()
	defer u.sending.Unlock()
	u.send(conn, u.model.Changes(true))
}

func (u *updates) send(conn *wire.Conn, update wire.Update) {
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
	// Panes go first, so that no layout names one that the proxy has not heard of.
	for len(update.Panes) > updateBatch {
		conn.Send(wire.Message(wire.KindUpdate, 0, wire.Update{Panes: update.Panes[:updateBatch]}))
		update.Panes = update.Panes[updateBatch:]
	}
	if len(update.Panes) > 0 || len(update.Windows) > 0 || len(update.Closed) > 0 || update.Focus != nil {
		conn.Send(wire.Message(wire.KindUpdate, 0, update))
	}
}

func clip(labels ...*string) {
	for _, label := range labels {
		*label = (*label)[:min(len(*label), maxLabel)]
	}
}
