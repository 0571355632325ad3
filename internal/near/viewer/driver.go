package viewer

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// state is how far a pane has got towards being on screen.
type state int

const (
	hidden  state = iota
	wanted        // asked for; the backend has not been called
	opening       // the backend was called; the bridge has not checked in
	stalled       // the bridge is overdue
	open
)

type entry struct {
	Pane
	state  state
	since  time.Time // when it became wanted or opening
	launch int       // counts the times that it was asked for or given up
	inOpen bool      // the backend is at work on it, and may start more than one bridge
}

// Driver tells a Backend what to show, on its own time. Its methods are safe for concurrent use,
// and only Close waits for the backend. A nil Driver does nothing.
type Driver struct {
	backend   Backend
	workspace string
	mirror    Mirror // nil if the backend only opens panes
	enclosed  bool
	warn      func(error)
	warned    bool

	wake       chan struct{} // a title, which can wait
	urgentWake chan struct{} // any other change
	lookWake   chan struct{}
	stop       context.CancelFunc
	ended      chan struct{}

	mu         sync.Mutex
	panes      map[relay.SurfaceID]*entry
	windows    map[wire.WindowID]wire.Window
	lead       relay.SurfaceID
	focus      relay.SurfaceID
	focusAsked bool
	dismissed  []string
	clipboard  *string
	looking    []func(Visibility[relay.SurfaceID])
}

// Start returns a Driver for backend, or nil if that is nil. The first failure is passed to warn,
// on the Driver's goroutine.
func Start(backend Backend, workspace string, warn func(error)) *Driver {
	if backend == nil {
		return nil
	}
	ctx, stop := context.WithCancel(context.Background())
	d := &Driver{
		backend: backend, workspace: label(workspace), warn: warn,
		wake: make(chan struct{}, 1), urgentWake: make(chan struct{}, 1), stop: stop, ended: make(chan struct{}),
		lookWake: make(chan struct{}, 1),
		panes:    map[relay.SurfaceID]*entry{},
		windows:  map[wire.WindowID]wire.Window{},
		lead:     relay.Lead, focus: relay.NoSurface,
	}
	d.mirror, _ = backend.(Mirror)
	_, d.enclosed = backend.(Enclosure)
	go d.run(ctx)
	return d
}

// Lead says that the proxy's own terminal now shows this pane; NoSurface if it shows none.
func (d *Driver) Lead(id relay.SurfaceID) {
	d.change(func() {
		d.lead = id
		if id == relay.NoSurface {
			return
		}
		if e := d.entryLocked(id); !d.enclosed || e.state == wanted {
			d.hideLocked(e)
		}
	})
}

// Show opens a pane that runs bridge, unless the pane is shown or about to be.
func (d *Driver) Show(id relay.SurfaceID, bridge []string) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	e := d.entryLocked(id)
	e.Bridge = slices.Clone(bridge)
	if id != d.lead && (e.state == hidden || e.state == stalled) {
		d.hideLocked(e)
		e.state = wanted
		e.since = time.Now()
		d.signal(true)
	}
}

// Update takes the panes and windows that changed.
func (d *Driver) Update(u wire.Update) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range u.Panes {
		e := d.entryLocked(p.ID)
		p := cleanPane(p)
		if e.described && e.Pane.Pane == p {
			continue
		}
		e.Title = p.Title
		e.Command = p.Command
		e.Agent.Message = p.Agent.Message
		d.signal(!e.described || e.Pane.Pane != p)
		e.Pane.Pane = p
		e.described = true
	}
	for _, w := range u.Windows {
		w = cleanWindow(w)
		if !reflect.DeepEqual(w, d.windows[w.ID]) {
			d.windows[w.ID] = w
			d.signal(true)
		}
	}
	if len(d.windows) > len(d.panes) {
		d.dropEmptyWindowsLocked()
	}
	if u.Focus != nil {
		d.focus = *u.Focus
		d.focusAsked = false
		d.signal(true)
	}
}

// CheckedIn says that a bridge for the pane has connected. env holds its PaneVariables.
func (d *Driver) CheckedIn(id relay.SurfaceID, env map[string]string) {
	d.change(func() {
		e := d.entryLocked(id)
		// A bridge that nobody asked for runs in a pane of the user's, which is not ours to manage.
		asked := e.inOpen || e.Local == "" && (e.state == opening || e.state == stalled)
		if locator, ok := d.backend.(Locator); ok && asked {
			e.Local = locator.Locate(id, env)
		}
		e.state = open
	})
}

// Resized says that a local pane has changed its size, so that its window may need laying out again.
func (d *Driver) Resized() {
	if d != nil {
		d.signal(false)
	}
}

// Gone says that the pane's bridge has ended. It stays hidden until the next Show.
func (d *Driver) Gone(id relay.SurfaceID) {
	d.change(func() {
		if e := d.panes[id]; e != nil {
			d.hideLocked(e)
		}
		// An Enclosure shows the lead through a bridge too, and Show may bring that back.
		if d.enclosed && id == d.lead {
			d.lead = relay.NoSurface
		}
	})
}

// Remove says that the pane has closed.
func (d *Driver) Remove(id relay.SurfaceID) {
	d.change(func() {
		if e := d.panes[id]; e != nil {
			d.hideLocked(e)
			delete(d.panes, id)
		}
	})
}

// Focus goes to a pane at the user's own request. It reports false if the viewer cannot.
func (d *Driver) Focus(id relay.SurfaceID) bool {
	if d == nil || d.mirror == nil {
		return false
	}
	if focuser, ok := d.backend.(Focuser); ok && !focuser.CanFocus() {
		return false
	}
	d.change(func() {
		d.focus = id
		d.focusAsked = true
	})
	return true
}

// Clipboard hands text to the multiplexer. If it reports false the viewer has no clipboard of its
// own, and OSC 52 on the proxy's terminal is the way.
func (d *Driver) Clipboard(text string) bool {
	if d == nil {
		return false
	}
	if copier, ok := d.backend.(Copier); !ok || !copier.CanCopy() {
		return false
	}
	d.change(func() { d.clipboard = &text })
	return true
}

// Untitled reports whether titles must reach the panes through their bridges, as OSC 2.
func (d *Driver) Untitled() bool {
	if d == nil {
		return false
	}
	backend, ok := d.backend.(Untitled)
	return d.mirror == nil || ok && backend.Untitled()
}

// Close closes the panes that were opened and restores the user's own. It waits a few seconds at most.
func (d *Driver) Close() {
	if d != nil {
		d.stop()
		<-d.ended
	}
}

func (d *Driver) change(edit func()) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	edit()
	d.signal(true)
}

func (d *Driver) signal(urgent bool) {
	wake := d.wake
	if urgent {
		wake = d.urgentWake
	}
	syncutil.TrySend(wake, struct{}{})
}

func (d *Driver) entryLocked(id relay.SurfaceID) *entry {
	e := d.panes[id]
	if e == nil {
		e = &entry{Pane: Pane{Pane: wire.Pane{ID: id, Beside: relay.NoSurface}}}
		d.panes[id] = e
	}
	return e
}

func (d *Driver) hideLocked(e *entry) {
	if e.Local != "" {
		d.dismissed = append(d.dismissed, e.Local)
	}
	e.Local = ""
	e.state = hidden
	e.inOpen = false
	e.launch++
}

func (d *Driver) dropEmptyWindowsLocked() {
	named := make(map[wire.WindowID]bool, len(d.panes))
	for _, e := range d.panes {
		named[e.Window] = true
	}
	maps.DeleteFunc(d.windows, func(id wire.WindowID, _ wire.Window) bool { return !named[id] })
}
