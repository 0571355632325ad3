package pane

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/saved"
	"tethermux/relay"
)

// Pause stops the reading of output for good, and waits until pipe-pane commands have been given all that was read, or ctx ends.
func (s *Set) Pause(ctx context.Context) {
	s.paused.Store(true)
	for _, t := range s.all() {
		t.mu.Lock()
		taps := slices.Clone(t.taps)
		t.mu.Unlock()
		for _, tap := range taps {
			tap.awaitIdle(ctx)
		}
	}
}

// Freeze follows Pause, and saves every terminal for the last time. None can be used afterwards.
func (s *Set) Freeze() {
	for _, t := range s.all() {
		t.mu.Lock()
		t.saver.saveAllLocked()
		if t.run != nil && t.run.pty != nil {
			t.run.pty.input.writing.Lock()
		}
	}
}

func (s *Set) all() []*Terminal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.terminals))
}

// Restore opens the terminals that the daemon before has left, and returns their panes. It changes nothing
// that the keeper holds, so after an error another release can still try. It must come before StartReading.
func (s *Set) Restore() (panes []relay.SurfaceID, err error) {
	for _, name := range s.spawner.KeptNames(storePrefix) {
		id, err := relay.ParseSurfaceID(strings.TrimPrefix(name, storePrefix))
		if err == nil {
			err = s.restore(id)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		panes = append(panes, id)
	}
	return panes, nil
}

func (s *Set) restore(id relay.SurfaceID) error {
	store, err := s.openStore(id)
	if err != nil {
		return err
	}
	var r record
	if _, err := store.Load(recordKey, r.archive); err != nil {
		return err
	}
	t := s.open(id, store, newScreen(r.size.cols, r.size.rows, r.historyLimit), r.historyLimit)
	if err := t.saver.load(r); err != nil {
		return err
	}
	t.agent.Restore(r.agent)
	return nil
}

func (s *Set) openStore(id relay.SurfaceID) (*saved.Store, error) {
	return saved.Open(s.spawner, storePrefix+id.String(), storeSlack)
}

// load brings a new terminal to the state of a record, and of the rest of its store.
func (s *saver) load(r record) error {
	t := s.t
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, err := s.store.Load(screenKey, t.screen.Archive); err != nil {
		return err
	}
	count := &inputCount{}
	if found, err := s.store.Load(keysKey, count.archive); err != nil {
		return err
	} else if found {
		t.inputCount = count
	}
	t.screen.Resize(r.size.cols, r.size.rows)
	if t.screen.Title() != r.title {
		t.screen.SetTitle(r.title)
	}
	for _, pairs := range r.reports {
		t.screen.Agent().Report(pairs)
	}
	t.name = r.name
	t.folder.path = string(s.store.Get(folderKey))
	t.activity, t.bell, t.typed = r.activity, r.bell, r.typed
	if r.run == nil {
		return nil
	}
	t.run = s.adopt(r.run)
	_ = t.runs.add() // nobody waits for the count yet
	go s.follow(t.run, r.run)
	return nil
}

// adopt returns the run of a record, with its process and its PTY if the keeper still has those.
func (s *saver) adopt(record *runRecord) *run {
	r := newRun(record.number, record.command)
	r.started = record.started
	var files []int
	if !record.exited {
		r.child, files = s.t.spawner.Adopt(record.child, s.t.id)
	}
	switch {
	case record.exited:
		r.child = proc.EndedChild(record.child, record.pid, record.exit)
		r.exited, r.reportingExit = true, !record.reported
	case r.child == nil: // the pane was being closed
		r.child = proc.EndedChild(record.child, record.pid, hungUp)
	}
	if len(files) != 2 {
		keeper.CloseAll(files)
		return r
	}
	r.pty = newPTY(files[0], os.NewFile(uintptr(files[1]), record.tty), s.store)
	return r
}

// follow goes on with an adopted run from where the daemon before stood.
func (s *saver) follow(r *run, record *runRecord) {
	t := s.t
	<-t.reading
	if !record.exited {
		s.resume(r)
		t.follow(r)
		return
	}
	defer t.runs.done()
	r.hangUp(t.spawner)
	if !record.reported {
		t.reportExit(r)
	}
}

// resume has the program redraw if some of its output was lost.
func (s *saver) resume(r *run) {
	if r.pty == nil {
		return
	}
	cols, rows := s.t.size()
	if s.store.Get(staleKey) == nil {
		r.resize(cols, rows)
		return
	}
	// Most programs ignore a SIGWINCH that brings no other size.
	r.resize(max(cols-1, 1), rows)
	time.AfterFunc(redrawDelay, func() {
		s.t.mu.Lock()
		defer s.t.mu.Unlock()
		r.resize(s.t.screen.Size())
		s.screenChangedLocked()
	})
}

// ResumeInput types what still waited for each program. No other input may come before it.
func (s *Set) ResumeInput() {
	for _, t := range s.all() {
		if r := t.current(); r != nil && r.pty != nil {
			r.pty.input.resume()
		}
	}
}

// Run returns the number of the terminal's latest run, or 0 if it has had none.
func (s *Set) Run(id relay.SurfaceID) relay.Run {
	if t := s.Get(id); t != nil && t.current() != nil {
		return t.current().number
	}
	return 0
}
