// Package proc starts and ends the processes of a workspace.
package proc

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/login"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
)

const (
	// killGrace is how long processes have between the hang-up and SIGKILL.
	killGrace     = 2 * time.Second
	sweepInterval = 100 * time.Millisecond
	// maxAncestors bounds the search for the pane that a caller descends from.
	maxAncestors = 64
)

// Child is a process that leads a Unix session of its own.
type Child struct {
	PID int
	// Name is what the keeper knows it by, and the next daemon adopts it by.
	Name string
	pane relay.SurfaceID
	// Exit is set when Done is closed.
	Exit shimapi.Exit
	Done chan struct{}
}

// Exited reports whether the child has been reaped.
func (c *Child) Exited() bool { return syncutil.IsClosed(c.Done) }

// Children starts and ends processes. They are the keeper's children, and it reports their exits.
type Children struct {
	// Limits apply to every child. They are set before the first.
	Limits login.Limits

	// Before is how the daemon before this one ended. It is nil in a workspace's first daemon.
	Before *shimapi.Exit

	warn        atomic.Pointer[func(text string)]
	keeper      keeper.Conn
	memoryKills memoryKills
	scopes      scopes
	// sending keeps messages to the keeper whole.
	sending sync.Mutex

	mu      sync.Mutex
	changed sync.Cond
	// kept is what the keeper held when this daemon started, and nobody has taken yet.
	kept map[string]kept
	// starting holds the children that the keeper has been asked for, by name.
	starting map[string]pendingStart
	running  map[int]*Child
	// ending holds the sessions that End was called for, and when each was sent SIGHUP.
	ending map[*Child]time.Time
	// orphaned is set once the keeper has died.
	orphaned bool
}

// PaneOf returns the pane that a process runs in, as the kernel tells it.
func (cs *Children) PaneOf(pid int) relay.SurfaceID {
	for range maxAncestors {
		session, err := unix.Getsid(pid)
		if err != nil || pid <= 1 {
			break
		}
		cs.mu.Lock()
		c := cs.running[session]
		cs.mu.Unlock()
		if c != nil {
			return c.pane
		}
		pid = procinfo.Parent(pid)
	}
	return relay.NoSurface
}

// Signal sends to the child's process group, unless its id may have passed to another.
func (cs *Children) Signal(c *Child, sig syscall.Signal) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if !c.Exited() {
		_ = syscall.Kill(-c.PID, sig)
	}
}

// End hangs up on a child's session, and later kills what is left of it.
func (cs *Children) End(c *Child) {
	cs.Signal(c, syscall.SIGHUP)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if len(cs.ending) == 0 {
		go cs.sweep()
	}
	cs.ending[c] = time.Time{}
}

// WaitEnded blocks until nothing is left of the sessions that End was called for.
func (cs *Children) WaitEnded() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for len(cs.ending) > 0 {
		cs.changed.Wait()
	}
}

// sweep looks at all ending sessions in one pass, since each look reads the whole process table.
func (cs *Children) sweep() {
	for left := 1; left > 0; {
		time.Sleep(sweepInterval)
		cs.mu.Lock()
		var batch []*Child
		var sessions []int
		for c := range cs.ending {
			batch = append(batch, c)
			// A live process with a reaped child's id leads somebody else's session.
			if !c.Exited() || syscall.Kill(c.PID, 0) != nil {
				sessions = append(sessions, c.PID)
			}
		}
		cs.mu.Unlock()
		members := procinfo.Sessions(sessions)
		cs.mu.Lock()
		for _, c := range batch {
			cs.escalateLocked(c, members[c.PID])
		}
		left = len(cs.ending)
		cs.changed.Broadcast()
		cs.mu.Unlock()
	}
}

// escalateLocked takes the next step against what is left of one session.
func (cs *Children) escalateLocked(c *Child, members []int) {
	send := func(sig syscall.Signal) {
		for _, pid := range members {
			_ = syscall.Kill(pid, sig)
		}
	}
	switch since := cs.ending[c]; {
	case len(members) == 0:
		cs.endedLocked(c)
	case since.IsZero():
		cs.ending[c] = time.Now()
		send(syscall.SIGHUP)
		send(syscall.SIGCONT)
	case time.Since(since) > 2*killGrace: // not ours to kill, or stuck in the kernel
		cs.endedLocked(c)
	case time.Since(since) > killGrace:
		send(syscall.SIGKILL)
	}
}

func (cs *Children) endedLocked(c *Child) {
	delete(cs.ending, c)
	go cs.Drop(c.Name)
}
