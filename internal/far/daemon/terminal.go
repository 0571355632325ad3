package daemon

import (
	"io"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// maxCells bounds each side of a terminal, as tmux does.
const maxCells = 10000

// terminal is one surface's screen, viewers and current run.
type terminal struct {
	daemon *daemon
	id     relay.SurfaceID
	// gone is closed with the terminal.
	gone chan struct{}

	mu     sync.Mutex
	screen *screen.Screen
	run    *run // nil before the first start
	views  []*view
	taps   []*tap
	// fitted is set once a viewer has given the size.
	fitted         bool
	activity, bell time.Time
	closed         bool
}

// Start implements shimapi.Terminal.
func (t *terminal) Start(number relay.Run, process shimapi.Process) error {
	t.mu.Lock()
	cols, rows := t.screen.Size()
	t.mu.Unlock()
	r, err := t.daemon.startRun(t, number, process, wire.Size{Cols: cols, Rows: rows})
	if err != nil {
		return err
	}
	t.mu.Lock()
	old := t.run
	t.run, t.activity = r, r.started
	if nowCols, nowRows := t.screen.Size(); nowCols != cols || nowRows != rows {
		r.resize(nowCols, nowRows)
	}
	if old != nil {
		t.screen.Reset()
		for _, v := range t.views {
			if !v.behind {
				v.repaint(t.screen)
			}
		}
	}
	t.mu.Unlock()
	go t.follow(r)
	if old != nil {
		t.daemon.children.end(old.child)
		old.hangUp()
	}
	t.daemon.updates.touch(t.id, soon)
	return nil
}

// follow passes a run's output on, and then reports its exit.
func (t *terminal) follow(r *run) {
	defer t.daemon.runEnded()
	<-t.daemon.opened
	if r.pty != nil {
		go t.pump(r)
	}
	select {
	case <-r.child.done:
	case <-r.over:
		return
	}
	r.drain(t)
	t.mu.Lock()
	current := t.run == r && !t.closed
	r.exited, r.leaving = current, current
	t.mu.Unlock()
	r.hangUp()
	if !current {
		return
	}
	t.daemon.exited(t.id, r)
	t.mu.Lock()
	r.leaving = false
	t.mu.Unlock()
}

// Close implements shimapi.Terminal.
func (t *terminal) Close() {
	t.mu.Lock()
	if t.closed {
		t.mu.Unlock()
		return
	}
	t.closed = true
	defer close(t.gone)
	for _, v := range t.views {
		v.finish(t.screen)
	}
	for _, tap := range t.taps {
		tap.end()
	}
	r := t.run
	t.views, t.taps = nil, nil
	status, ownEnd := hungUp, false
	if r != nil && r.exited {
		status, ownEnd = r.child.exit.Status(), r.leaving
	}
	t.mu.Unlock()
	t.daemon.closed(t.id, r != nil, status)
	if r != nil {
		// What a command leaves behind when it exits by itself was meant to stay, as with nohup.
		if !ownEnd {
			t.daemon.children.end(r.child)
		}
		r.hangUp()
	}
}

// Type implements shimapi.Terminal.
func (t *terminal) Type(text []byte) error {
	if r := t.current(); r != nil && r.pty != nil {
		return r.pty.input.write(text, typed, nil)
	}
	return errNoInput
}

// press passes a viewer's keys on. It calls taken once they are written or dropped.
func (t *terminal) press(keys []byte, taken func(n int)) {
	if r := t.current(); r == nil || r.pty == nil || r.pty.input.write(keys, pressed, taken) != nil {
		taken(len(keys))
	}
}

func (t *terminal) current() *run {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.run
}

// Print implements shimapi.Terminal.
func (t *terminal) Print(output []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for data := range slices.Chunk(output, wire.MaxChunk) {
		t.show(data)
	}
	t.screen.TakeReplies() // nobody asked
}

// show gives at most wire.MaxChunk bytes to the screen and its viewers.
func (t *terminal) show(data []byte) {
	t.screen.Write(data)
	c := chunk{data, t.screen.Mark()}
	for _, v := range t.views {
		v.offer(c)
	}
	events := t.screen.TakeEvents()
	if events.Title {
		t.daemon.updates.touch(t.id, later)
	}
	if events.Bell {
		t.bell = time.Now()
		t.daemon.updates.ring(t.id)
	}
}

// Resize implements shimapi.Terminal.
func (t *terminal) Resize(cols, rows int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.fitted {
		t.resize(cols, rows)
	}
}

func (t *terminal) fitViewer(size wire.Size) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fit(size)
}

func (t *terminal) fit(size wire.Size) {
	if size.Cols > 0 && size.Rows > 0 {
		t.fitted = true
		t.resize(size.Cols, size.Rows)
	}
}

func (t *terminal) resize(cols, rows int) {
	cols, rows = min(max(cols, 1), maxCells), min(max(rows, 1), maxCells)
	if oldCols, oldRows := t.screen.Size(); oldCols == cols && oldRows == rows {
		return
	}
	t.screen.Resize(cols, rows)
	if t.run != nil {
		t.run.resize(cols, rows)
	}
	for _, v := range t.views {
		if v.behind || !v.sized {
			continue
		}
		if len(v.pending) == 0 { // lines have moved between grid and history, in the viewer too
			v.mark = t.screen.Mark()
		}
		// What the viewer got since its size changed was drawn for the old one.
		v.repaint(t.screen)
	}
}

// SetTitle implements shimapi.Terminal.
func (t *terminal) SetTitle(title string) {
	t.Inspect(func(s *screen.Screen) { s.SetTitle(title) })
	t.daemon.updates.touch(t.id, soon)
}

// Inspect implements shimapi.Terminal.
func (t *terminal) Inspect(f func(*screen.Screen)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f(t.screen)
}

// Tap implements shimapi.Terminal.
func (t *terminal) Tap() io.ReadCloser {
	t.mu.Lock()
	defer t.mu.Unlock()
	tap := newTap()
	if t.closed {
		tap.end()
	}
	t.taps = append(t.taps, tap)
	return tap
}

// Info implements shimapi.Terminal.
func (t *terminal) Info() shimapi.TerminalInfo {
	t.mu.Lock()
	defer t.mu.Unlock()
	info := shimapi.TerminalInfo{Activity: t.activity, Bell: t.bell}
	if t.run != nil {
		info.PID = t.run.child.pid
		if t.run.pty != nil {
			info.TTY = t.run.pty.name
		}
	}
	return info
}

// Foreground implements shimapi.Terminal.
func (t *terminal) Foreground() (command, dir string) {
	r := t.current()
	if r == nil {
		return "", ""
	}
	if !r.child.reaped() {
		if command, dir = procinfo.Describe(r.foreground()); command == "" {
			command, dir = procinfo.Describe(r.child.pid) // the group's leader has exited
		}
	}
	if command == "" {
		command = r.command
	}
	return command, dir
}

// describe fills in what the model does not know of a pane.
func (t *terminal) describe(p *wire.Pane) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.Title, p.Active = t.screen.Title(), t.activity.Unix()
	if r := t.run; r != nil {
		p.Command, p.Started, p.Dead = r.command, r.started.Unix(), r.exited
		if r.exited {
			p.Status = r.child.exit.Status()
		}
	}
}
