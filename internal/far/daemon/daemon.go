// Package daemon is the process that holds a workspace on the host.
package daemon

import (
	"context"
	"sync"
	"sync/atomic"

	"tethermux/internal/far/admit"
	"tethermux/internal/far/pane"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/far/transcript"
	"tethermux/internal/far/upload"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim"
)

// Daemon is one workspace. It joins the parts, which do not change once it runs. Locks are taken in
// this order: connections.attaching, the journal's disk, the shim's, the admitter's, a terminal's, any other.
type Daemon struct {
	origin
	memory *memory

	tmux        *shim.Server
	spawner     *proc.Spawner
	uploads     upload.Folder
	panes       *pane.Set
	pipes       *pane.Pipes
	admitter    *admit.Admitter
	connections *connections
	uplink      *uplink
	updates     *updates
	alerts      *alerts
	prompts     prompts
	deeds       *transcript.Watcher
	closed      closedPanes
	redactor    atomic.Pointer[redact.Redactor]
	// startReading lets the lead's output be read, once its first view is attached or none can come.
	startReading func()
	log          *logger
	upkeep       *upkeep
	budget       budget
	paneMemory   paneMemory

	lastScreens lastScreens
	lead        leadTracker
	notes       conversationNotes
	// calls are all that want an answer. callers are the programs of the host among them, and typing those that type for the user.
	calls, callers, typing callCount
	// life ends when the last pane has, and jobs are those that an earlier daemon started.
	life    context.Context
	endLife context.CancelFunc
	jobs    sync.WaitGroup

	// stopped is set once a signal has ended the workspace.
	stopped atomic.Bool
	// ended is closed when nothing is left to collect but the journal.
	ended chan struct{}

	// upgrading lets one offer of another program at a time be dealt with.
	upgrading sync.Mutex
	// restarting lets one lead at a time be started again.
	restarting sync.Mutex
}

// paneExited records that a pane's process has ended by itself, and tells the shim.
func (d *Daemon) paneExited(id relay.SurfaceID, run relay.Run, exit shimapi.Exit) {
	defer d.log.recoverFrom("stopped handling the exit of pane " + id.String())
	d.log.debugf("pane %s exited with status %d", id, exit.Status())
	d.lead.noteStatus(id, exit.Status())
	d.admitter.PaneExited(id, run, exit.Status())
	d.reportExit(id, run, exit)
	d.updates.paneChanged(id)
	if d.pipes.Headless && id == relay.Lead && run == 1 {
		_ = d.tmux.Kill(relay.NoSurface) // fails only once the server is closed
	}
}

func (d *Daemon) paneClosed(last wire.Pane, ran bool) {
	d.log.debugf("pane %s closed", last.ID)
	d.lead.noteStatus(last.ID, last.Status)
	if ran {
		d.alerts.queue.Forget(last.ID)
		d.prompts.forget(last.ID)
		d.closed.add(last)
		d.saveRecentSoon()
		d.updates.paneClosed(last.ID)
	}
	d.admitter.PaneClosed(last.ID, ran, last.Status)
}

// kill ends a pane or, with NoSurface, all of them, as the user has ordered.
func (d *Daemon) kill(id relay.SurfaceID) error {
	d.admitter.Killed(id)
	d.lead.noteKill(id)
	if err := d.tmux.Kill(id); err != nil && id != relay.NoSurface {
		return fault.New("`tethermux ls` lists the panes", "%w", err)
	}
	return nil
}

func (d *Daemon) serveKill(_ *link.Stream, order wire.KillRequest) (wire.KillResult, error) {
	if order.Daemon != "" && order.Daemon != d.id {
		return wire.KillResult{Void: true}, nil
	}
	err := d.kill(order.Surface)
	if open, _ := d.admitter.Held(); err == nil && len(open) == 0 {
		<-d.ended // The caller is waiting to collect the journal.
	}
	return wire.KillResult{Last: d.admitter.Last()}, err
}

// runUntilEmpty blocks until no process is left, and then hands the last entries over.
func (d *Daemon) runUntilEmpty() {
	var alerter sync.WaitGroup
	alerter.Go(func() { d.alerts.run(d.life) })
	alerter.Go(func() { deedsHost{d}.follow(d.life) })
	d.panes.Wait()
	d.endLife()
	d.connections.attaching.Lock()
	d.connections.ending = true
	d.connections.attaching.Unlock()

	_ = d.tmux.Kill(relay.NoSurface) // dead panes; fails only once the server is closed
	lastCalls, cancel := context.WithTimeout(context.Background(), wire.CloseTimeout)
	defer cancel()
	d.calls.awaitNone(lastCalls)
	status := d.lead.get().status
	d.tmux.Close()
	alerter.Wait()
	d.jobs.Wait()
	d.spawner.WaitEnded()
	d.deeds.Finish()

	d.admitter.Record(admit.Outcome(wire.Ended, relay.NoSurface, &status))
	screens := d.lastScreens.all(d.redactor.Load())
	death := d.settleEnd()
	seen := false
	if s := d.uplink.current(); s != nil {
		seen = s.finish(wire.Exit{Status: status, Last: d.admitter.Last(), Screens: screens, Death: death})
	}
	d.admitter.Close()
	d.saveScreens(screens)
	if !seen { // An end under the user's eyes needs no alert.
		d.alerts.giveLast()
	}
	d.log.debugf("ended with status %d", status)
	d.log.flush()
}

// callCount counts the calls under way, so that the daemon's end does not cut off their answers.
type callCount struct {
	running atomic.Int64
	changed syncutil.Broadcast
}

// add counts a call until its answer has left.
func (c *callCount) add(s *link.Stream) { context.AfterFunc(s.Context(), c.begin()) }

// begin counts something until end is first called.
func (c *callCount) begin() (end func()) {
	c.running.Add(1)
	return sync.OnceFunc(func() {
		c.running.Add(-1)
		c.changed.Notify()
	})
}

func (c *callCount) awaitNone(ctx context.Context) {
	for changed := c.changed.Next(); c.running.Load() > 0; changed = c.changed.Next() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
