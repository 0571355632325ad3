// Package workspace is the state of one fake tmux server: sessions, windows, panes and
// their layouts. Its arithmetic gives the sizes that tmux 3.3a gives, and its errors have
// tmux's wording. It does no I/O and takes no locks.
package workspace

import (
	"cmp"
	"maps"
	"slices"

	"tethermux/relay"
	"tethermux/shim/internal/options"
)

// Model is a whole server. Its fields, and those of its parts, are for reading: the methods keep them consistent.
type Model struct {
	ServerOptions  *options.Store
	SessionOptions *options.Store
	WindowOptions  *options.Store
	Env            Environment
	Buffers        Buffers
	// Marked is the pane of select-pane -m, or nil.
	Marked *Pane
	// NextSession is the id that the next session gets.
	NextSession int

	sessions   map[int]*Session
	named      map[string]*Session
	windows    map[int]*Window
	panes      map[relay.SurfaceID]*Pane
	numbered   map[relay.SurfaceID]*Pane
	nextWindow int
	// clock orders selections and activity, which may share a second.
	clock uint64

	events         []Event
	resized        map[*Pane]struct{}
	changedPanes   map[*Pane]struct{}
	changedWindows map[*Window]struct{}
}

// Event is something that happened, named after the hook that it sets off. Its subjects may be gone by now.
type Event struct {
	Hook    string
	Session *Session
	Window  *Window
	Pane    *Pane
	Client  string
}

// New returns a server with no sessions and default options.
func New() *Model {
	return &Model{
		ServerOptions:  options.NewGlobal(options.Server),
		SessionOptions: options.NewGlobal(options.Session),
		WindowOptions:  options.NewGlobal(options.Window),
		Env:            Environment{},
		sessions:       map[int]*Session{},
		named:          map[string]*Session{},
		windows:        map[int]*Window{},
		panes:          map[relay.SurfaceID]*Pane{},
		numbered:       map[relay.SurfaceID]*Pane{},
		resized:        map[*Pane]struct{}{},
		changedPanes:   map[*Pane]struct{}{},
		changedWindows: map[*Window]struct{}{},
	}
}

// Pane returns the pane with this id, or nil.
func (m *Model) Pane(id relay.SurfaceID) *Pane { return m.panes[id] }

// PaneNumbered returns the pane with this Number, or nil.
func (m *Model) PaneNumbered(number relay.SurfaceID) *Pane { return m.numbered[number] }

// Window returns the window with this id, or nil.
func (m *Model) Window(id int) *Window { return m.windows[id] }

// Session returns the session with this id, or nil.
func (m *Model) Session(id int) *Session { return m.sessions[id] }

// SessionNamed returns the session with exactly this name, or nil.
func (m *Model) SessionNamed(name string) *Session { return m.named[name] }

// Sessions returns every session, by name.
func (m *Model) Sessions() []*Session {
	return slices.SortedFunc(maps.Values(m.sessions), func(a, b *Session) int { return cmp.Compare(a.Name, b.Name) })
}

// Windows returns every window, by id.
func (m *Model) Windows() []*Window { return slices.SortedFunc(maps.Values(m.windows), compareWindows) }

// Panes returns every pane, by id.
func (m *Model) Panes() []*Pane { return slices.SortedFunc(maps.Values(m.panes), comparePanes) }

func compareWindows(a, b *Window) int { return cmp.Compare(a.ID, b.ID) }

func comparePanes(a, b *Pane) int { return cmp.Compare(a.ID, b.ID) }

// Latest returns the most recently used session, or nil if there is none.
func (m *Model) Latest() *Session {
	var latest *Session
	for _, s := range m.sessions {
		if latest == nil || s.used > latest.used {
			latest = s
		}
	}
	return latest
}

func (m *Model) nextOrder() uint64 {
	m.clock++
	return m.clock
}

// Notify records an event.
func (m *Model) Notify(e Event) { m.events = append(m.events, e) }

// TakeEvents returns the events since the last call, oldest first.
func (m *Model) TakeEvents() []Event {
	events := m.events
	m.events = nil
	return events
}

// TakeResized returns the panes whose size has changed since the last call.
func (m *Model) TakeResized() []*Pane { return drain(m.resized, comparePanes) }

// HasChanges reports whether TakeChanges would return anything.
func (m *Model) HasChanges() bool { return len(m.changedPanes)+len(m.changedWindows) > 0 }

// TakeChanges returns what viewers have not yet been told of.
func (m *Model) TakeChanges() ([]*Pane, []*Window) {
	return drain(m.changedPanes, comparePanes), drain(m.changedWindows, compareWindows)
}

func drain[T comparable](set map[T]struct{}, compare func(a, b T) int) []T {
	if len(set) == 0 {
		return nil
	}
	list := slices.SortedFunc(maps.Keys(set), compare)
	clear(set)
	return list
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// around returns the item that is steps away from item, going round at the ends.
func around[T comparable](list []T, item T, steps int) T {
	n := len(list)
	return list[((slices.Index(list, item)+steps)%n+n)%n]
}
