// Package agents knows what the agent in each pane is really doing, and acts on it for the user: it
// answers a prompt, submits one, and waits for a state.
//
// A pane's terminal passes on what its program reports. After output the package also takes a look: at
// the foreground process, the screen and the transcript. The pane's Status is concluded from both, and
// from those of its team. What any of that means for one agent is in package agent.
package agents

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
)

// ErrEnded means that the pane's process has ended, or the pane has closed.
var ErrEnded = errors.New("the pane has ended")

// Terminal is a pane's terminal. No method blocks for long, and none may be called under the set's lock.
type Terminal interface {
	// Inspect calls f with the screen locked.
	Inspect(f func(*screen.Screen))
	// Groups returns the pane's own process, and the process group that has its terminal. Both are 0 if none runs on one.
	Groups() (own, foreground int)
	// Enlarge gives the program at least this size until restore is called. Viewers keep what they show meanwhile.
	Enlarge(cols, rows int) (restore func())
	// HoldKeyboard keeps all other input from the program until release is called. It then follows, unless drop is set.
	HoldKeyboard(drop bool) (release func())
	// TypeIf types keys past a held keyboard, unless check fails. No output comes between the two.
	TypeIf(keys string, check func(*screen.Screen) error) error
	// HasUnread reports whether input waits for the program.
	HasUnread() bool
	// GivesLines reports whether the program gets its input a line at a time, and not key by key.
	GivesLines() bool
	// Search closes found once matches accepts the pane's history, its screen or a part of its later output.
	// finish ends the search, once that has seen all that was printed.
	Search(matches func(text []byte, isPart bool) bool) (found <-chan struct{}, finish func())
}

// Change is a pane's new status.
type Change struct {
	Pane   relay.SurfaceID
	Name   string
	Status agentstate.Status
	// Answered says how the prompt of the status before was answered, if it had one.
	Answered Answered
	// AttendedUntil is the time until which the user is taken to be looking at the pane.
	AttendedUntil time.Time
}

// Answered says who answered a prompt, and how. What is not known is empty.
type Answered struct {
	// Caller is wire.CallerKeyboard, or what an Answer or TypedBy gave.
	Caller, Decision string
}

// Set is the agents of one workspace.
type Set struct {
	// changed is called under the lock, and must not block.
	changed  func(Change)
	panicked func(what string, value any)

	// mu guards the panes' fields too. It is taken after a terminal's lock.
	mu      sync.Mutex
	panes   map[relay.SurfaceID]*Pane
	waiters []*waiter
	prompts int
	// closed has the Claude Codes of the panes that closed last, oldest first.
	closed []closedPane
}

// NewSet returns a set with no panes. changed is given each change of status in order, and must not block.
// panicked is called from the deferred function that recovered from a panic over what a pane shows.
func NewSet(changed func(Change), panicked func(what string, value any)) *Set {
	return &Set{changed: changed, panicked: panicked, panes: map[relay.SurfaceID]*Pane{}}
}

// Add starts to follow a terminal, which must tell the returned pane what happens in it.
func (s *Set) Add(id relay.SurfaceID, terminal Terminal) *Pane {
	p := &Pane{set: s, id: id, terminal: terminal, visiting: make(chan struct{}, 1)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.panes[id] = p
	return p
}

// Get returns an open pane, or nil.
func (s *Set) Get(id relay.SurfaceID) *Pane {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.panes[id]
}

// whereLocked returns the panes that match, in the order of their ids.
func (s *Set) whereLocked(matches func(*Pane) bool) []*Pane {
	panes := slices.DeleteFunc(slices.Collect(maps.Values(s.panes)), func(p *Pane) bool { return !matches(p) })
	slices.SortFunc(panes, func(a, b *Pane) int { return int(a.id) - int(b.id) })
	return panes
}

// newPromptIDLocked counts, so that no id comes twice. Its letters keep a slip of the finger, or an id of
// an earlier workspace with this name, from meaning another prompt.
func (s *Set) newPromptIDLocked() string {
	const letters = "bcdfghjkmnpqrstvwxz"
	s.prompts++
	id := make([]byte, 4)
	for i := range id {
		id[i] = letters[rand.IntN(len(letters))]
	}
	return string(id) + strconv.Itoa(s.prompts)
}
