package daemon

import (
	"slices"
	"sync"
	"time"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// How long a change waits for others to join it. Programs animate their titles, so those wait longer.
const (
	soon  = 2 * time.Millisecond
	later = 50 * time.Millisecond
	// updateBatch keeps each update far below the size that a proxy accepts.
	updateBatch = 64
	// maxLabel is more than any viewer shows of a title or name.
	maxLabel = 512
)

// updates gathers changes for the viewer. Its lock is taken last of all.
type updates struct {
	daemon *daemon
	// sending keeps updates in the order in which they were read from the model.
	sending sync.Mutex

	mu             sync.Mutex
	touched, bells map[relay.SurfaceID]bool
	timer          *time.Timer
	due            time.Time
}

func (u *updates) schedule(delay time.Duration) {
	due := time.Now().Add(delay)
	switch {
	case u.timer == nil:
		u.timer, u.due = time.AfterFunc(delay, u.flush), due
	case u.due.IsZero() || due.Before(u.due):
		u.timer.Reset(delay)
		u.due = due
	}
}

// touch says that what the daemon knows of a pane has changed; with NoSurface, that the model has.
func (u *updates) touch(id relay.SurfaceID, delay time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if id != relay.NoSurface {
		u.touched[id] = true
	}
	u.schedule(delay)
}

func (u *updates) ring(id relay.SurfaceID) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.bells[id] = true
	u.schedule(later)
}

func (u *updates) flush() {
	u.sending.Lock()
	defer u.sending.Unlock()
	u.mu.Lock()
	touched, bells := u.touched, u.bells
	u.touched, u.bells, u.due = map[relay.SurfaceID]bool{}, map[relay.SurfaceID]bool{}, time.Time{}
	u.mu.Unlock()

	update := u.daemon.tmux.Changes(false)
	l := u.daemon.currentLink()
	if l == nil {
		return
	}
	for _, p := range update.Panes {
		delete(touched, p.ID)
	}
	for id := range touched {
		if p, open := u.daemon.tmux.Describe(id); open {
			update.Panes = append(update.Panes, p)
		}
	}
	u.send(l, update)
	for id := range bells {
		l.conn.Send(wire.Frame{Kind: wire.KindBell, Stream: uint32(id)})
	}
}

// sendAll gives a new link the whole state.
func (u *updates) sendAll(l *link) {
	u.sending.Lock()
	defer u.sending.Unlock()
	u.send(l, u.daemon.tmux.Changes(true))
}

func (u *updates) send(l *link, update wire.Update) {
	u.daemon.complete(update.Panes)
	for i := range update.Windows {
		w := &update.Windows[i]
		w.Name, w.Session = clip(w.Name), clip(w.Session)
	}
	// Panes go first, so that no layout names one that the proxy has not heard of.
	for len(update.Panes) > updateBatch {
		l.conn.Send(wire.Message(wire.KindUpdate, 0, wire.Update{Panes: update.Panes[:updateBatch]}))
		update.Panes = update.Panes[updateBatch:]
	}
	if len(update.Panes) > 0 || len(update.Windows) > 0 || update.Focus != nil {
		l.conn.Send(wire.Message(wire.KindUpdate, 0, update))
	}
}

// complete adds what their terminals know to panes from the model.
func (d *daemon) complete(panes []wire.Pane) {
	for i := range panes {
		p := &panes[i]
		if t := d.terminal(p.ID); t != nil {
			t.describe(p)
		}
		for _, text := range []*string{&p.Title, &p.Command, &p.BorderStyle, &p.ActiveBorderStyle, &p.WindowStyle} {
			*text = clip(*text)
		}
	}
}

func clip(text string) string { return text[:min(len(text), maxLabel)] }

// status describes the workspace for `tethermux ls`.
func (d *daemon) status() wire.Status {
	status := wire.Status{Name: d.name, Daemon: d.id, Started: d.started.Unix()}
	var open []relay.SurfaceID
	d.mu.Lock()
	status.Attached = d.link != nil
	for id, s := range d.surfaces {
		if s.retired == 0 {
			open = append(open, id)
			if s.quarantined {
				status.Quarantined = append(status.Quarantined, id)
			}
		}
	}
	d.mu.Unlock()
	slices.Sort(open)
	slices.Sort(status.Quarantined)
	for _, id := range open {
		if p, ok := d.tmux.Describe(id); ok {
			status.Panes = append(status.Panes, p)
		}
	}
	d.complete(status.Panes)
	for i, p := range status.Panes {
		if t := d.terminal(p.ID); t != nil {
			command, _ := t.Foreground()
			status.Panes[i].Command = clip(command)
		}
	}
	return status
}
