// Package daemon is the far side: the daemon that holds a workspace's processes and
// screens, and the short-lived process that hands it each new link.
package daemon

import (
	"maps"
	"slices"
	"sync"
	"time"

	"tethermux/authz"
	"tethermux/internal/far/login"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim"
)

const (
	// lastAnswers is how long calls under way get when the workspace ends.
	lastAnswers = time.Second
	// lastAck is how long the proxy gets to acknowledge the end, before that goes to the journal.
	lastAck = 5 * time.Second
)

// daemon is one workspace. Locks are taken in this order: the interpreter's, asking, mu, a terminal's.
type daemon struct {
	id, name, socket, term string
	workspace              relay.WorkspaceID
	started                time.Time

	tmux     *shim.Server
	shells   *login.Shells
	children *children
	updates  *updates
	budget   budget
	tidier   tidier
	headless *headless // nil unless the lead runs on pipes

	// opened is closed once the first link has been welcomed, and ended when nothing is left to collect but the journal.
	opened, ended chan struct{}
	// asking lets one request at a time wait for a verdict.
	asking sync.Mutex
	// viewing orders the news of viewers coming and going.
	viewing sync.Mutex

	mu      sync.Mutex
	changed sync.Cond
	link    *link
	links   int
	proxy   string
	rules   wire.Rules
	traits  screen.Traits

	ledger   *ledger.Ledger
	rate     authz.Rate
	surfaces map[relay.SurfaceID]*surface
	retiring []relay.SurfaceID
	journal  journal
	// number is that of the last entry.
	number, acknowledged uint64

	runs, calls int
	leadStatus  int
	ending      bool
}

func (d *daemon) currentLink() *link {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.link
}

// terminal returns an open surface's terminal, or nil.
func (d *daemon) terminal(id relay.SurfaceID) *terminal {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.surfaces[id]; s != nil {
		return s.terminal
	}
	return nil
}

// NewTerminal implements shimapi.Host.
func (d *daemon) NewTerminal(id relay.SurfaceID, cols, rows, historyLimit int) shimapi.Terminal {
	t := &terminal{daemon: d, id: id, gone: make(chan struct{}), screen: screen.New(cols, rows, historyLimit)}
	d.mu.Lock()
	defer d.mu.Unlock()
	t.screen.SetTraits(d.traits)
	if s := d.surfaces[id]; s != nil {
		s.terminal = t
	}
	return t
}

func (d *daemon) setTraits(traits screen.Traits) {
	d.mu.Lock()
	d.traits = traits
	open := slices.Collect(maps.Keys(d.surfaces))
	d.mu.Unlock()
	for _, id := range open {
		if t := d.terminal(id); t != nil {
			t.Inspect(func(s *screen.Screen) { s.SetTraits(traits) })
		}
	}
}

// Changed implements shimapi.Host.
func (d *daemon) Changed() { d.updates.touch(relay.NoSurface, soon) }

// Clipboard implements shimapi.Host. The proxy applies the policy.
func (d *daemon) Clipboard(_ shimapi.Origin, text []byte) {
	if l := d.currentLink(); l != nil && len(text) <= wire.MaxClipboard {
		l.conn.Send(wire.Frame{Kind: wire.KindClipboard, Payload: text})
	}
}

// DetachViewer implements shimapi.Host.
func (d *daemon) DetachViewer() {
	if l := d.currentLink(); l != nil {
		l.conn.Send(wire.Frame{Kind: wire.KindDetach})
	}
}

// exited records that a pane's process has ended by itself, and tells the interpreter.
func (d *daemon) exited(id relay.SurfaceID, r *run) {
	status := r.child.exit.Status()
	d.mu.Lock()
	if id == relay.Lead {
		d.leadStatus = status
	}
	d.record(outcome(wire.Exited, id, &status))
	d.mu.Unlock()
	d.tmux.Exited(id, r.number, r.child.exit)
	d.updates.touch(id, soon)
	if r.piped != nil {
		_ = d.tmux.Kill(relay.NoSurface) // fails only once the server is closed
	}
}

// closed records the end of a surface. One that failed to open ends with its request's failure.
func (d *daemon) closed(id relay.SurfaceID, ran bool, status int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.surfaces[id]; !ran && (s == nil || !s.opened) {
		return
	}
	if id == relay.Lead {
		d.leadStatus = status
	}
	d.retire(id, d.record(outcome(wire.Closed, id, &status)))
}

// kill carries out the user's order, and returns why it could not, or "".
func (d *daemon) kill(order wire.Kill) string {
	d.mu.Lock()
	switch {
	case order.Daemon != d.id:
		d.mu.Unlock()
		return wire.KillVoid
	case order.Surface == relay.NoSurface || d.ledger.Holds(order.Surface):
		d.record(outcome(wire.Killed, order.Surface, nil))
	}
	d.mu.Unlock()
	if err := d.tmux.Kill(order.Surface); err != nil && order.Surface != relay.NoSurface {
		return err.Error()
	}
	return ""
}

// emptied reports whether every pane has closed, so that the daemon is about to end.
func (d *daemon) emptied() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.ledger.Len() == 0
}

func (d *daemon) runEnded() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runs--
	d.changed.Broadcast()
}

// live blocks until no process is left, and then hands the record over.
func (d *daemon) live() {
	d.mu.Lock()
	for d.runs > 0 {
		d.changed.Wait()
	}
	d.ending = true
	d.mu.Unlock()

	_ = d.tmux.Kill(relay.NoSurface) // dead panes; fails only once the server is closed
	d.mu.Lock()
	syncutil.WaitFor(&d.changed, lastAnswers, func() bool { return d.calls == 0 })
	d.mu.Unlock()
	d.tmux.Close()
	d.children.sweeps.Wait()

	d.mu.Lock()
	defer d.mu.Unlock()
	status := d.leadStatus
	last := d.record(outcome(wire.Ended, relay.NoSurface, &status))
	if l := d.link; l != nil {
		l.conn.Send(wire.Message(wire.KindExit, 0, wire.Exit{Status: status}))
		// A proxy may take long over the lead's last words, and says so with its heartbeat.
		settled := func() bool { return d.link == nil || d.acknowledged >= last }
		for !settled() && l.conn.Busy() {
			syncutil.WaitFor(&d.changed, lastAck, settled)
		}
		syncutil.WaitFor(&d.changed, lastAck, settled)
		d.dropLocked(l)
	}
	d.journal.close()
}
