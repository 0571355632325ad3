// Package pane holds the terminals of a workspace: their screens, PTYs, processes and views.
package pane

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"tethermux/internal/far/agents"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/saved"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

var errEnding = errors.New("the workspace is ending")

// Events are how a Set reports. Every field must be set.
type Events struct {
	// These may be called under a terminal's lock, and must not block.
	// Changed is a new run or a title from a command, and Titled a title from the program.
	Changed, Titled, Bell func(id relay.SurfaceID)
	// AgentChanged gives each new state of a pane's program. It may be nil.
	AgentChanged func(agents.Change)
	// Launching says that a process starts, or that a line is entered which may start one. It may be nil.
	Launching func(id relay.SurfaceID)
	// Panicked is called from the deferred function that recovered.
	Panicked func(what string, value any)

	// Exited says that a pane's current process has ended by itself. It may block.
	Exited func(id relay.SurfaceID, run relay.Run, exit shimapi.Exit)
	// Closed gives the last description of a terminal that has closed, and says whether it ever had a process.
	Closed func(last wire.Pane, ran bool)
}

// Set is the open terminals. Its lock is never held together with a terminal's.
type Set struct {
	*common
	// Agents follows the program in each terminal.
	Agents *agents.Set

	mu        sync.Mutex
	terminals map[relay.SurfaceID]*Terminal
	traits    screen.Traits
}

// common is what the terminals of a set share.
type common struct {
	spawner *proc.Spawner
	events  Events
	pipes   *Pipes
	trimmer *footprint.Trimmer
	runs    runCount
	// sparePTY has room for the one that is opened ahead.
	sparePTY chan *ptyPair
	// reading is closed once output may be read.
	reading chan struct{}
	// paused is set once no more may be, since another daemon is to read the rest.
	paused atomic.Bool
}

// NewSet returns an empty set. If pipes are open, the lead's first process runs on them.
func NewSet(spawner *proc.Spawner, pipes *Pipes, events Events) *Set {
	s := &Set{terminals: map[relay.SurfaceID]*Terminal{}}
	if events.Launching == nil {
		events.Launching = func(relay.SurfaceID) {}
	}
	s.common = &common{spawner: spawner, events: events, pipes: pipes, sparePTY: make(chan *ptyPair, 1), reading: make(chan struct{})}
	s.trimmer = footprint.NewTrimmer(s.shrink)
	s.Agents = agents.NewSet(func(c agents.Change) {
		if events.AgentChanged != nil {
			events.AgentChanged(c)
		}
		go s.saveRecord(c.Pane) // The terminal's lock may be held here.
	}, events.Panicked)
	s.runs.none.L = &s.runs.mu
	s.events.Closed = func(last wire.Pane, ran bool) {
		s.mu.Lock()
		delete(s.terminals, last.ID)
		s.mu.Unlock()
		events.Closed(last, ran)
	}
	return s
}

// Open adds an empty terminal, which stays until it is closed.
func (s *Set) Open(id relay.SurfaceID, cols, rows, historyLimit int) *Terminal {
	store, _ := s.openStore(id) // the keeper has nothing under a new id
	t := s.open(id, store, newScreen(cols, rows, historyLimit), historyLimit)
	t.saver.saveRecord()
	return t
}

func (s *Set) saveRecord(id relay.SurfaceID) {
	if t := s.Get(id); t != nil {
		t.saver.saveRecord()
	}
}

func (s *Set) open(id relay.SurfaceID, store *saved.Store, shown *screen.Screen, historyLimit int) *Terminal {
	t := &Terminal{common: s.common, id: id, historyLimit: historyLimit, screen: shown}
	t.saver = saver{t: t, store: store}
	t.folder.store = store
	t.agent = s.Agents.Add(id, Control{t})
	s.trimmer.Note(footprint.SetupWork)
	t.life, t.endLife = context.WithCancelCause(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	t.traits = s.traits
	t.screen.SetTraits(s.traits)
	s.terminals[id] = t
	return t
}

// Get returns an open terminal, or nil.
func (s *Set) Get(id relay.SurfaceID) *Terminal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.terminals[id]
}

// SetTraits tells every screen, now and later, what the user's terminal is like.
func (s *Set) SetTraits(traits screen.Traits) {
	s.mu.Lock()
	s.traits = traits
	open := slices.Collect(maps.Values(s.terminals))
	s.mu.Unlock()
	for _, t := range open {
		t.setTraits(traits)
	}
}

// StartReading lets output be read and exits be reported. Until then the first view can be
// attached with nothing missed.
func (s *Set) StartReading() { close(s.reading) }

// Wait blocks until no process is left or starting. From then on none can start.
func (s *Set) Wait() {
	s.runs.mu.Lock()
	defer s.runs.mu.Unlock()
	for s.runs.n > 0 {
		s.runs.none.Wait()
	}
	s.runs.closed = true
}

// runCount counts the runs that are starting, running or having their exit reported.
type runCount struct {
	mu     sync.Mutex
	none   sync.Cond
	n      int
	closed bool
}

func (c *runCount) add() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errEnding
	}
	c.n++
	return nil
}

func (c *runCount) done() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.n--
	c.none.Broadcast()
}
