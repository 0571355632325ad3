package pane

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

var (
	errClosed   = errors.New("the pane was closed meanwhile")
	errReplaced = errors.New("the pane was respawned meanwhile")
)

// run is one process in a pane. It has a pty or, as a lead, pipes. One that an earlier daemon started may have neither left.
type run struct {
	number  relay.Run
	child   *proc.Child
	pty     *ptyPair
	pipes   *Pipes
	command string
	// dir is the folder that it was started in.
	dir     string
	started time.Time
	lookup  foregroundLookup
	// credited wakes the reader of the PTY, and hungUp is closed by hangUp.
	credited   chan struct{}
	hungUp     chan struct{}
	hangUpOnce sync.Once

	// The terminal's lock guards these.
	exited, reportingExit bool
}

func newRun(number relay.Run, command string) *run {
	return &run{number: number, command: command, credited: make(chan struct{}, 1), hungUp: make(chan struct{})}
}

func (r *run) resize(cols, rows int) {
	if r.pty != nil {
		r.pty.resize(cols, rows)
	}
}

func (r *run) foreground() int {
	if r.pty != nil {
		if group := r.pty.foreground(); group > 0 {
			return group
		}
	}
	return r.child.PID
}

// hangUp must not be called under the terminal's lock, since it waits for a read that may want it.
func (r *run) hangUp(spawner *proc.Spawner) {
	r.hangUpOnce.Do(func() {
		if r.pty != nil {
			r.pty.close()
		} else if r.pipes != nil {
			r.pipes.Close()
		}
		spawner.Release(r.child)
		close(r.hungUp)
	})
}

// Start implements shimapi.Terminal. It blocks until the exec is done or the terminal is closed.
// Of two starts that overlap, the one with the higher number stays.
func (t *Terminal) Start(number relay.Run, process shimapi.Process) error {
	if err := t.runs.add(); err != nil {
		return err
	}
	defer t.runs.done()
	r, err := t.spawn(number, process)
	if err != nil {
		return err
	}
	unwanted, err := t.install(r)
	if unwanted != nil {
		t.spawner.End(unwanted.child)
		go unwanted.hangUp(t.spawner) // The caller need not wait for the kernel to take a terminal down.
	}
	t.events.Changed(t.id)
	return err
}

func (t *Terminal) spawn(number relay.Run, process shimapi.Process) (*run, error) {
	p, err := t.spawner.Resolve(process, t.id)
	if err != nil {
		return nil, err
	}
	r := newRun(number, strings.TrimPrefix(filepath.Base(p.Argv[0]), "-"))
	r.dir = p.Dir
	if t.id == relay.Lead && number == 1 && t.pipes.Open() {
		r.pipes = t.pipes
		r.child, err = t.pipes.start(t.life, p)
		return r, err
	}
	r.pty, err = t.takePTY()
	if err != nil {
		return nil, fmt.Errorf("can't start %s: %w", p.Path, err)
	}
	cols, rows := t.size()
	r.pty.setUp(cols, rows, process.Erase, t.saver.store)
	p.Env = login.WithTerminal(p.Env, r.pty.name)
	tty := r.pty.slave.Fd()
	r.child, err = t.spawner.Start(t.life, p, t.id, [3]uintptr{tty, tty, tty}, true, r.pty.master, r.pty.slave)
	if err != nil {
		r.pty.close()
		return nil, err
	}
	if editsLines(process, r.command) {
		r.pty.input.editorBy = time.Now().Add(editorStart)
	}
	return r, nil
}

// install makes r the current run, and returns the run that has to end: the one before, or with an error r.
func (t *Terminal) install(r *run) (unwanted *run, err error) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	switch {
	case t.closed:
		return r, errClosed
	case t.run != nil && t.run.number > r.number:
		return r, errReplaced
	}
	unwanted = t.run
	r.started = time.Now()
	t.run = r
	t.activity = r.started
	t.folder.set(r.dir)
	t.events.Launching(t.id)
	_ = t.runs.add() // Start is counted, so the count is still open
	go t.follow(r)
	r.resize(t.screen.Size())
	if unwanted != nil {
		t.screen.Reset()
		t.screen.Agent().TakeChanges()
		t.agent.Started()
		for _, v := range t.views {
			v.fallBehind() // follow paints it, so that the caller need not wait for that.
		}
		t.saver.screenChangedLocked()
		t.saver.forgetInput()
	}
	t.saver.saveAllLocked()
	return unwanted, nil
}

// follow passes a run's output on, and then reports its exit.
func (t *Terminal) follow(r *run) {
	defer t.runs.done()
	<-t.reading
	t.flushViews()
	if r.pty != nil {
		go reader{t, r}.readOutput()
	}
	select {
	case <-r.child.Done:
	case <-r.hungUp:
		return
	}
	reader{t, r}.readLastOutput()
	t.mu.Lock()
	if t.paused.Load() { // its last output may be unread, so the next daemon deals with the exit
		t.mu.Unlock()
		select {}
	}
	current := t.run == r && !t.closed
	r.exited = current
	r.reportingExit = current
	if current {
		t.agent.Exited(r.child.Exit.Status(), r.child.Exit.ForMemory)
		t.saver.saveAllLocked()
	}
	t.mu.Unlock()
	r.hangUp(t.spawner)
	if current {
		t.reportExit(r)
	}
}

func (t *Terminal) flushViews() {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	for _, v := range t.views {
		v.flush(t.screen)
	}
}

func (t *Terminal) reportExit(r *run) {
	t.events.Exited(t.id, r.number, r.child.Exit)
	t.mu.Lock()
	defer t.mu.Unlock()
	r.reportingExit = false
	t.saver.saveAllLocked()
}

// editsLines reports whether a process is an interactive shell with a line editor.
func editsLines(process shimapi.Process, name string) bool {
	words := strings.Fields(strings.Join(process.Command, " "))
	if len(words) > 0 {
		name = filepath.Base(words[0])
	}
	return !slices.Contains(words, "-c") && slices.Contains([]string{"bash", "zsh", "fish", "tcsh", "ksh"}, name)
}
