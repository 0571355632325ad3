package pane

import (
	"context"
	"io"
	"slices"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/far/agents"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/keys"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// maxCells bounds each side of a terminal, as tmux does.
	maxCells = 10000
	// hangUpStatus is the status of a pane that was closed while its process ran.
	hangUpStatus = 128 + int(syscall.SIGHUP)
)

// hungUp is the exit that hangUpStatus stands for.
var hungUp = shimapi.Exit{Signal: syscall.SIGHUP}

// Terminal is one pane's screen, views and current run. Only Start blocks.
type Terminal struct {
	*common
	id           relay.SurfaceID
	historyLimit int
	// life ends when the terminal is closed.
	life    context.Context
	endLife context.CancelCauseFunc
	agent   *agents.Pane

	mu     sync.Mutex
	screen *screen.Screen
	saver  saver
	traits screen.Traits
	// keptBack is output that waits while expectsTraits is set.
	expectsTraits bool
	keptBack      []byte
	run           *run // nil before the first start
	views         views
	taps          []*tap
	// observer may be nil.
	observer shimapi.Observer
	// inputCount is that of the last near terminal to open a view.
	inputCount *inputCount
	// held is set while a Control has the keyboard, and ownSize while one has enlarged the pane.
	held    *heldKeyboard
	ownSize *size
	folder  lastFolder
	// name is the last title that a command gave.
	name                  string
	interrupted           func() // see OnInterrupt
	activity, bell, typed time.Time
	closed                bool
	// kernelEchoDue is set from a key that a kernel may echo until the next output.
	kernelEchoDue bool
}

func newScreen(cols, rows, historyLimit int) *screen.Screen {
	s := screen.New(cols, rows, historyLimit)
	s.KeepSignals()
	return s
}

// recoverAndUnlock is deferred by whatever changes or paints the screen. After a panic the screen
// may be in any state, so an empty one takes its place. The process goes on.
func (t *Terminal) recoverAndUnlock() {
	defer t.mu.Unlock()
	value := recover()
	if value == nil {
		return
	}
	t.events.Panicked("cleared the screen of pane "+t.id.String(), value)
	cols, rows := t.screen.Size()
	t.screen = newScreen(cols, rows, t.historyLimit)
	t.screen.SetTraits(t.traits)
	for _, v := range t.views {
		v.place, v.parts = screen.Place{}, screen.Parts{}
	}
	t.views.repaint(t.screen)
}

// Done is closed when the terminal is.
func (t *Terminal) Done() <-chan struct{} { return t.life.Done() }

// Close implements shimapi.Terminal.
func (t *Terminal) Close() {
	if !t.closeViews() {
		return
	}
	defer t.endLife(errClosed)
	t.mu.Lock()
	r := t.run
	t.folder.note(r)
	last := wire.Pane{ID: t.id, Name: t.name, Dir: t.folder.path, Agent: t.agent.Status(), Dead: true, Status: hangUpStatus}
	if r != nil && r.exited {
		last.Status = r.child.Exit.Status()
	}
	t.agent.Closed()
	// What a command leaves behind when it exits by itself was meant to stay, as with nohup.
	spare := r != nil && r.reportingExit
	t.views = nil
	t.mu.Unlock()
	t.events.Closed(last, r != nil)
	t.saver.store.Drop()
	if r == nil {
		return
	}
	if !spare {
		t.spawner.End(r.child)
	}
	r.hangUp(t.spawner)
}

// closeViews marks the terminal as closed, ends its views and taps, and reports whether it was open.
func (t *Terminal) closeViews() (wasOpen bool) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	wasOpen = !t.closed
	t.closed = true
	for _, tap := range t.taps {
		tap.end()
	}
	t.taps = nil
	for _, v := range t.views {
		v.finish(t.screen)
	}
	return wasOpen
}

// Type implements shimapi.Terminal.
func (t *Terminal) Type(text []byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.inputLocked(text, typed, nil)
}

// Press passes a viewer's keys on. It calls taken once they are written or dropped.
func (t *Terminal) Press(input []byte, taken func(n int)) {
	typing := keys.FindAct(input) == keys.Key
	t.mu.Lock()
	if typing {
		t.typed = time.Now()
		t.kernelEchoDue = t.kernelEchoDue || t.run != nil && t.run.pty != nil && t.run.pty.kernelMayEcho(t.screen.Modes())
	}
	if t.observer != nil {
		t.observer.Pressed(input, typing)
	}
	err := t.inputLocked(input, pressed, taken)
	t.mu.Unlock()
	if err != nil {
		taken(len(input))
	}
}

func (t *Terminal) current() *run {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.run
}

// Print implements shimapi.Terminal.
func (t *Terminal) Print(output []byte) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	for data := range slices.Chunk(output, link.MaxChunk) {
		t.showLocked(data)
	}
	t.screen.TakeReplies() // nobody asked
}

// showLocked gives at most link.MaxChunk bytes to the screen and its views.
func (t *Terminal) showLocked(data []byte) screen.Events {
	t.screen.Write(data)
	t.saver.screenChangedLocked()
	c := chunk{data: t.markEchoLocked(data), reached: t.screen.Place(t.screen.Mark()), signals: t.screen.TakeSignals()}
	if t.ownSize != nil { // the output is drawn for a size that no viewer has
		c = chunk{data: c.signals, onlySignals: true}
	}
	for _, v := range t.views {
		if !c.onlySignals || len(c.data) > 0 {
			v.offer(c, t.screen)
		}
	}
	events := t.screen.TakeEvents()
	t.agent.Printed(t.screen.Agent().TakeChanges(), events)
	if events.Title {
		t.events.Titled(t.id)
	}
	if events.Bell {
		t.bell = time.Now()
		t.events.Bell(t.id)
	}
	return events
}

// Resize implements shimapi.Terminal.
func (t *Terminal) Resize(cols, rows int) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	if _, fitted := t.views.size(); !fitted {
		t.resizeLocked(cols, rows)
	}
}

// Impose implements shimapi.Terminal.
func (t *Terminal) Impose(cols, rows int) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	t.resizeLocked(cols, rows)
}

// Observe implements shimapi.Terminal.
func (t *Terminal) Observe(observer shimapi.Observer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.observer = observer
}

func (t *Terminal) size() (cols, rows int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.Size()
}

func (t *Terminal) setTraits(traits screen.Traits) {
	t.mu.Lock()
	defer t.recoverAndUnlock()
	t.traits = traits
	t.screen.SetTraits(traits)
	if t.run != nil && t.run.pty != nil {
		reader{t, t.run}.reply()
	}
	t.stopExpectingLocked()
}

// resizeLocked takes the places of the terminal whose size this is, if that lags behind.
func (t *Terminal) resizeLocked(cols, rows int, lagging ...*screen.Place) {
	cols = min(max(cols, 1), maxCells)
	rows = min(max(rows, 1), maxCells)
	if t.ownSize != nil {
		*t.ownSize = size{cols, rows}
		return
	}
	oldCols, oldRows := t.screen.Size()
	t.screen.ResizeWith(cols, rows, lagging)
	if oldCols == cols && oldRows == rows {
		return
	}
	t.saver.saveRecordLocked()
	t.trimmer.Note(footprint.SetupWork)
	if t.run != nil {
		t.run.resize(cols, rows)
	}
	for _, v := range t.views {
		if v.size.Cols > 0 || v.follows {
			v.resized(t.screen)
		}
	}
}

// SetTitle implements shimapi.Terminal.
func (t *Terminal) SetTitle(title string) {
	t.Inspect(func(s *screen.Screen) {
		s.SetTitle(title)
		t.name = title
		t.agent.Named(title)
		t.saver.saveRecordLocked()
	})
	t.events.Changed(t.id)
}

// Inspect implements shimapi.Terminal.
func (t *Terminal) Inspect(f func(*screen.Screen)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	history := t.screen.HistorySize()
	f(t.screen)
	if t.screen.HistorySize() != history {
		t.saver.screenChangedLocked()
	}
}

// Tap implements shimapi.Terminal.
func (t *Terminal) Tap() io.ReadCloser { return newTap(t, false) }

// Info implements shimapi.Terminal.
func (t *Terminal) Info() shimapi.TerminalInfo {
	t.mu.Lock()
	defer t.mu.Unlock()
	info := shimapi.TerminalInfo{Activity: t.activity, Bell: t.bell, Typed: t.typed}
	if t.run != nil {
		info.PID = t.run.child.PID
		if t.run.pty != nil {
			info.TTY = t.run.pty.name
		}
	}
	return info
}

// Describe fills in what the model does not know of a pane.
func (t *Terminal) Describe(p *wire.Pane) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.Title = t.screen.Title()
	p.Name = t.name
	p.Agent = t.agent.Status()
	p.Active = t.activity.Unix()
	if r := t.run; r != nil {
		p.Command = r.command
		p.Started = r.started.Unix()
		p.Dead = r.exited
		if r.exited {
			p.Status = r.child.Exit.Status()
		}
	}
}
