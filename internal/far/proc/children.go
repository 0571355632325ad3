// Package proc starts, reaps and ends the processes of a workspace.
package proc

import (
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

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
	PID  int
	pane relay.SurfaceID
	// Exit is set when Done is closed.
	Exit shimapi.Exit
	Done chan struct{}
}

// Exited reports whether the child has been reaped.
func (c *Child) Exited() bool { return syncutil.IsClosed(c.Done) }

// Children forks, reaps and ends processes. One thread waits for all of them, where os/exec
// would take one each, so a program may have only one Children and no other child.
type Children struct {
	// Limits apply to every child. They are set before the first.
	Limits login.Limits

	// forking is shared from a fork until its child is in running.
	forking sync.RWMutex

	mu      sync.Mutex
	changed sync.Cond
	running map[int]*Child
	// ending holds the sessions that End was called for, and when each was sent SIGHUP.
	ending map[*Child]time.Time
}

// NewChildren starts the reaper.
func NewChildren() *Children {
	cs := &Children{running: map[int]*Child{}, ending: map[*Child]time.Time{}}
	cs.changed.L = &cs.mu
	go cs.reap()
	return cs
}

func (cs *Children) fork(path string, argv []string, attr *syscall.ProcAttr, pane relay.SurfaceID) (*Child, error) {
	cs.forking.RLock()
	defer cs.forking.RUnlock()
	pid, err := syscall.ForkExec(path, argv, attr)
	if err != nil {
		return nil, err
	}
	c := &Child{PID: pid, pane: pane, Done: make(chan struct{})}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.running[pid] = c
	cs.changed.Broadcast()
	return c, nil
}

func (cs *Children) reap() {
	for {
		cs.mu.Lock()
		for len(cs.running) == 0 {
			cs.changed.Wait()
		}
		cs.mu.Unlock()
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, 0, nil)
		if !cs.setExit(pid, status) {
			cs.forking.Lock() // it ended before its fork returned
			cs.setExit(pid, status)
			cs.forking.Unlock()
		}
	}
}

// setExit reports whether the child is known.
func (cs *Children) setExit(pid int, status syscall.WaitStatus) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.running[pid]
	if c == nil {
		return false
	}
	delete(cs.running, pid)
	c.Exit = shimapi.Exit{Code: status.ExitStatus()}
	if status.Signaled() {
		c.Exit = shimapi.Exit{Signal: status.Signal()}
	}
	close(c.Done)
	return true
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
		delete(cs.ending, c)
	case since.IsZero():
		cs.ending[c] = time.Now()
		send(syscall.SIGHUP)
		send(syscall.SIGCONT)
	case time.Since(since) > 2*killGrace: // not ours to kill, or stuck in the kernel
		delete(cs.ending, c)
	case time.Since(since) > killGrace:
		send(syscall.SIGKILL)
	}
}
