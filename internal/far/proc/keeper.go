package proc

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/procinfo"
)

const (
	// orphanInterval is how often processes are looked for once their keeper has died.
	orphanInterval = 250 * time.Millisecond
	// unknownStatus is given to a process whose exit no keeper saw. It is not 0, since nobody knows that it succeeded.
	unknownStatus = 255
)

var errNoKeeper = errors.New("the workspace's keeper process was killed, so nothing more can start in it")

// pendingStart is a child whose fork has not been answered.
type pendingStart struct {
	child  *Child
	answer chan error
}

// Connect returns the children of the keeper that has started this process as its daemon.
func Connect() (*Children, error) {
	conn, err := keeper.NewConn(keeper.FD)
	if err != nil {
		return nil, fmt.Errorf("a daemon is started by `tethermux-host link`: %w", err)
	}
	return NewChildren(conn), nil
}

// NewChildren learns what a keeper holds, and from then on listens to it.
func NewChildren(conn keeper.Conn) *Children {
	cs := &Children{
		keeper: conn, kept: map[string]kept{}, starting: map[string]pendingStart{},
		running: map[int]*Child{}, ending: map[*Child]time.Time{},
	}
	cs.changed.L = &cs.mu
	cs.memoryKills.start(procinfo.MemoryKills)
	m, err := conn.Receive()
	for ; err == nil && m.Word(0) == keeper.Kept; m, err = conn.Receive() {
		cs.inherit(m.Word(1), m.Number(2), m.Number(3), m.Files)
	}
	if status := m.Number(1); status != keeper.Running {
		cs.Before = new(exitOf(syscall.WaitStatus(status)))
	}
	go cs.listen()
	return cs
}

// Serving tells the keeper that this daemon has taken the workspace over.
func (cs *Children) Serving() { cs.tell(nil, keeper.Serving) }

// NameSuccessor has the keeper start that program once this daemon has exited.
func (cs *Children) NameSuccessor(program string) { cs.tell(nil, keeper.Next, program) }

// HasKeeper is false once the keeper has died.
func (cs *Children) HasKeeper() bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return !cs.orphaned
}

// Launcher takes the socket to the link process that has started the workspace. Only the first daemon has one.
func (cs *Children) Launcher() (*net.UnixConn, error) {
	files := cs.Take(keeper.Launcher)
	if len(files) == 0 {
		return nil, errors.New("the daemon before this one died as it started")
	}
	cs.Drop(keeper.Launcher)
	conn, err := keeper.NewConn(files[0])
	return conn.UnixConn, err
}

// tell sends the keeper a message. If that fails the keeper has died, which listen deals with.
func (cs *Children) tell(files []int, words ...string) {
	cs.sending.Lock()
	defer cs.sending.Unlock()
	_ = cs.keeper.Send(files, words...)
}

// fork has the keeper carry out a Start message, and sets the child's PID.
func (cs *Children) fork(c *Child, files []int, words []string) error {
	answer := make(chan error, 1)
	cs.mu.Lock()
	if cs.orphaned {
		answer <- errNoKeeper
	} else {
		cs.starting[c.Name] = pendingStart{c, answer}
	}
	cs.mu.Unlock()
	cs.tell(files, words...)
	return <-answer
}

func (cs *Children) listen() {
	for m, err := cs.keeper.Receive(); err == nil; m, err = cs.keeper.Receive() {
		cs.mu.Lock()
		switch m.Word(0) {
		case keeper.Started:
			cs.startedLocked(m.Word(1), m.Number(2), syscall.Errno(m.Number(3)))
		case keeper.Exited:
			cs.exitedLocked(m.Number(1), exitOf(syscall.WaitStatus(m.Number(2))))
		}
		cs.mu.Unlock()
	}
	cs.watchOrphans()
}

func (cs *Children) startedLocked(name string, pid int, errno syscall.Errno) {
	pending := cs.starting[name]
	delete(cs.starting, name)
	if errno != 0 {
		pending.answer <- errno
		return
	}
	pending.child.PID = pid
	cs.running[pid] = pending.child
	pending.answer <- nil
}

func (cs *Children) exitedLocked(pid int, exit shimapi.Exit) {
	if c := cs.running[pid]; c != nil {
		delete(cs.running, pid)
		c.Exit = exit
		c.Exit.ForMemory = exit.Status() == 128+int(syscall.SIGKILL) && cs.memoryKills.recent()
		close(c.Done)
	}
}

func exitOf(status syscall.WaitStatus) shimapi.Exit {
	if status.Signaled() {
		return shimapi.Exit{Signal: status.Signal()}
	}
	return shimapi.Exit{Code: status.ExitStatus()}
}

// watchOrphans lets the panes run on after their keeper's death, until the last has ended.
func (cs *Children) watchOrphans() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.orphaned = true
	cs.Warn("the workspace's keeper process was killed: the panes run on, but no new one can start, and their exit statuses are lost")
	for _, pending := range cs.starting {
		pending.answer <- errNoKeeper
	}
	for len(cs.running) > 0 {
		cs.mu.Unlock()
		time.Sleep(orphanInterval)
		cs.mu.Lock()
		for pid := range cs.running {
			if syscall.Kill(pid, 0) == syscall.ESRCH {
				cs.exitedLocked(pid, shimapi.Exit{Code: unknownStatus})
			}
		}
	}
}
