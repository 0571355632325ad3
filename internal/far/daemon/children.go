package daemon

import (
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/procinfo"
	"tethermux/relay"
)

const (
	// killGrace is how long processes have between the hang-up and SIGKILL.
	killGrace = 2 * time.Second
	sweepPace = 100 * time.Millisecond
	// maxAncestors bounds the search for the pane that a caller descends from.
	maxAncestors = 64
)

// child is a process that leads a Unix session of its own.
type child struct {
	pid     int
	surface relay.SurfaceID
	// exit is set when done is closed.
	exit shimapi.Exit
	done chan struct{}
}

func (c *child) reaped() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// children starts and reaps every process. One thread waits for all of them; os/exec would take one each.
type children struct {
	mu      sync.Mutex
	born    sync.Cond
	running map[int]*child
	doomed  map[*child]time.Time
	sweeps  sync.WaitGroup
}

func newChildren() *children {
	cs := &children{running: map[int]*child{}, doomed: map[*child]time.Time{}}
	cs.born.L = &cs.mu
	go cs.reap()
	return cs
}

// program is a resolved command.
type program struct {
	path      string
	argv, env []string
	dir       string
}

// start runs p with the given stdin, stdout and stderr. If tty is set, stdin is its controlling terminal.
func (cs *children) start(p program, surface relay.SurfaceID, stdio [3]uintptr, tty bool) (*child, error) {
	attr := &syscall.ProcAttr{Dir: p.dir, Env: p.env, Files: stdio[:], Sys: &syscall.SysProcAttr{Setsid: true, Setctty: tty}}
	// Held across the fork, so that neither the exit nor the first tmux call finds the child unknown.
	cs.mu.Lock()
	defer cs.mu.Unlock()
	pid, err := syscall.ForkExec(p.path, p.argv, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line
		pid, err = syscall.ForkExec("/bin/sh", slices.Concat([]string{"sh", p.path}, p.argv[1:]), attr)
	}
	if err != nil {
		return nil, err
	}
	c := &child{pid: pid, surface: surface, done: make(chan struct{})}
	cs.running[pid] = c
	cs.born.Signal()
	return c, nil
}

func (cs *children) reap() {
	for {
		cs.mu.Lock()
		for len(cs.running) == 0 {
			cs.born.Wait()
		}
		cs.mu.Unlock()
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, 0, nil)
		cs.mu.Lock()
		if c := cs.running[pid]; c != nil {
			delete(cs.running, pid)
			if c.exit.Code = status.ExitStatus(); status.Signaled() {
				c.exit = shimapi.Exit{Signal: status.Signal()}
			}
			close(c.done)
		}
		cs.mu.Unlock()
	}
}

// caller returns the pane that a process runs in, as the kernel tells it.
func (cs *children) caller(pid int) relay.SurfaceID {
	for range maxAncestors {
		session, err := unix.Getsid(pid)
		if err != nil || pid <= 1 {
			break
		}
		cs.mu.Lock()
		c := cs.running[session]
		cs.mu.Unlock()
		if c != nil {
			return c.surface
		}
		pid = procinfo.Parent(pid)
	}
	return relay.NoSurface
}

// signal sends to the child's process group, unless its id may have passed to another.
func (cs *children) signal(c *child, sig syscall.Signal) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if !c.reaped() {
		_ = syscall.Kill(-c.pid, sig)
	}
}

// end hangs up on a child's session, and later kills what is left of it.
func (cs *children) end(c *child) {
	cs.signal(c, syscall.SIGHUP)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if len(cs.doomed) == 0 {
		cs.sweeps.Go(cs.sweep)
	}
	cs.doomed[c] = time.Time{}
}

// sweep looks at all doomed sessions in one pass, since each look reads the whole process table.
func (cs *children) sweep() {
	for left := 1; left > 0; {
		time.Sleep(sweepPace)
		cs.mu.Lock()
		var batch []*child
		var sessions []int
		for c := range cs.doomed {
			batch = append(batch, c)
			// A live process with a reaped child's id leads somebody else's session.
			if !c.reaped() || syscall.Kill(c.pid, 0) != nil {
				sessions = append(sessions, c.pid)
			}
		}
		cs.mu.Unlock()
		members := procinfo.Sessions(sessions)
		cs.mu.Lock()
		for _, c := range batch {
			cs.press(c, members[c.pid])
		}
		left = len(cs.doomed)
		cs.mu.Unlock()
	}
}

// press takes the next step against what is left of one session.
func (cs *children) press(c *child, members []int) {
	send := func(sig syscall.Signal) {
		for _, pid := range members {
			_ = syscall.Kill(pid, sig)
		}
	}
	switch since := cs.doomed[c]; {
	case len(members) == 0:
		delete(cs.doomed, c)
	case since.IsZero():
		cs.doomed[c] = time.Now()
		send(syscall.SIGHUP)
		send(syscall.SIGCONT)
	case time.Since(since) > 2*killGrace: // not ours to kill, or stuck in the kernel
		delete(cs.doomed, c)
	case time.Since(since) > killGrace:
		send(syscall.SIGKILL)
	}
}
