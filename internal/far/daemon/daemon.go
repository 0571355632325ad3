// Package daemon is the process that holds a workspace on the host, and the short-lived
// process that hands it each new link.
package daemon

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/far/journal"
	"tethermux/internal/far/pane"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/far/upload"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim"
)

const (
	// lastCallsTimeout is how long calls under way get when the workspace ends.
	lastCallsTimeout = time.Second
	// lastAckTimeout is how long the proxy gets to acknowledge the end, before that goes to the journal.
	lastAckTimeout = 5 * time.Second
)

// Daemon is one workspace. It joins the parts, which do not change once it runs. Locks are taken in
// this order: attaching, the journal's disk, the shim's, the admitter's, a terminal's, any other.
type Daemon struct {
	id, name, socket string
	workspace        relay.WorkspaceID
	started          time.Time

	tmux      *shim.Server
	spawner   *proc.Spawner
	uploads   upload.Folder
	deskCalls deskCalls
	panes     *pane.Set
	pipes     *pane.Pipes
	journal   *journal.Journal
	admitter  *admitter
	uplink    *uplink
	updates   *updates
	agents    *agents
	log       *logger
	upkeep    *upkeep
	budget    budget

	lastScreens lastScreens
	lead        leadTracker
	calls       callCount

	// ended is closed when nothing is left to collect but the journal.
	ended chan struct{}

	// attaching lets one link at a time be attached, and guards ending.
	attaching sync.Mutex
	ending    bool
	// restarting lets one lead at a time be started again.
	restarting sync.Mutex
	// viewing orders the calls that tell the shim of viewers coming and going.
	viewing sync.Mutex
}

// paneExited records that a pane's process has ended by itself, and tells the shim.
func (d *Daemon) paneExited(id relay.SurfaceID, run relay.Run, exit shimapi.Exit) {
	defer d.log.recoverFrom("stopped handling the exit of pane " + id.String())
	d.log.debugf("pane %s exited with status %d", id, exit.Status())
	d.lead.noteStatus(id, exit.Status())
	d.admitter.paneExited(id, run, exit.Status())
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
		d.agents.paneClosed(last)
		d.updates.paneClosed(last)
	}
	d.admitter.paneClosed(last.ID, ran, last.Status)
}

// kill carries out the user's order, and returns the KindDone frame that says how it went.
func (d *Daemon) kill(order wire.Kill) wire.Frame {
	done := wire.Frame{Kind: wire.KindDone}
	if order.Daemon != d.id {
		done.Payload = []byte(wire.KillVoid)
		return done
	}
	d.admitter.killed(order.Surface)
	err := d.tmux.Kill(order.Surface)
	if err != nil && order.Surface != relay.NoSurface {
		done.Payload = []byte(err.Error())
	}
	return done
}

// runUntilEmpty blocks until no process is left, and then hands the last entries over.
func (d *Daemon) runUntilEmpty() {
	alerting, stopAlerts := context.WithCancel(context.Background())
	var alerts sync.WaitGroup
	alerts.Go(func() { d.agents.run(alerting) })
	d.panes.Wait()
	stopAlerts()
	d.attaching.Lock()
	d.ending = true
	d.attaching.Unlock()

	_ = d.tmux.Kill(relay.NoSurface) // dead panes; fails only once the server is closed
	d.calls.awaitNone(lastCallsTimeout)
	status := d.lead.get().status
	d.tmux.Close()
	alerts.Wait()
	d.spawner.WaitEnded()

	d.admitter.record(outcome(wire.Ended, relay.NoSurface, &status))
	_, redactor := d.agents.settings()
	screens := d.lastScreens.frames(redactor)
	if l := d.uplink.current(); l != nil {
		l.conn.Send(screens...)
		l.conn.Send(wire.Message(wire.KindExit, 0, wire.Exit{Status: status}))
		// A proxy may take long over the lead's last output, and says so with its heartbeat.
		for acknowledged := false; !acknowledged && l.conn.Busy(); {
			acknowledged = d.journal.WaitAcknowledged(lastAckTimeout)
		}
		d.journal.WaitAcknowledged(lastAckTimeout)
		d.uplink.drop(l)
	}
	d.journal.Close()
	d.saveScreens(screens)
	d.log.debugf("ended with status %d", status)
	d.log.flush()
}

// callCount counts the calls under way, so that the daemon's end does not cut off their answers.
type callCount struct {
	running atomic.Int64
	changed syncutil.Broadcast
}

func (c *callCount) add(change int64) {
	c.running.Add(change)
	c.changed.Notify()
}

func (c *callCount) awaitNone(limit time.Duration) {
	expired := time.After(limit)
	for changed := c.changed.Next(); c.running.Load() > 0; changed = c.changed.Next() {
		select {
		case <-changed:
		case <-expired:
			return
		}
	}
}
