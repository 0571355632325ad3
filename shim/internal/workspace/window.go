package workspace

import (
	"slices"
	"time"

	"tethermux/shim/internal/options"
)

// MaxSize is the most columns or rows that a window may have.
const MaxSize = 10000

// Window is a set of panes and their layout. It ends with its last pane.
type Window struct {
	// ID is what tmux commands know it by, and ViewerID is unique among the servers of a workspace.
	ID, ViewerID int
	Name         string
	Cols, Rows   int
	Options      *options.Store
	Winlinks     []*Winlink
	// Panes are in order of index, which need not be the order of the layout.
	Panes        []*Pane
	Active, Last *Pane
	Root         *Cell
	// Zoomed means that the active pane fills the window.
	Zoomed bool
	// Previous is the layout string that select-layout -o goes back to.
	Previous string
	Created  time.Time
	// Named is when automatic-rename last looked at the window.
	Named time.Time
	// Monitored is when monitor-activity or monitor-silence was last set for it.
	Monitored time.Time
	Borders   Borders

	model *Model
	// preset is the last one applied, counted from 1.
	preset int
	// status is pane-border-status as the panes were last placed.
	status string
}

// NewWindow returns a window that holds p alone, taking p from its window if it has one.
// The caller must add it to a session at once.
func (m *Model) NewWindow(p *Pane, name string, cols, rows int, now time.Time) *Window {
	p.leaveWindow()
	w := &Window{
		ID: m.nextWindow, ViewerID: m.nextWindow, Name: name, Cols: cols, Rows: rows, Options: options.New(m.WindowOptions),
		Active: p, Root: &Cell{Cols: cols, Rows: rows}, Created: now, Named: now, model: m,
	}
	m.nextWindow++
	m.windows[w.ID] = w
	w.addPane(p, 0)
	w.Root.setPane(p)
	w.place(w.Panes...)
	return w
}

// Alive reports whether w still exists. It may be nil.
func (w *Window) Alive() bool { return w != nil && w.model.windows[w.ID] == w }

// MarkChanged marks w as changed for viewers.
func (w *Window) MarkChanged() {
	if w.Alive() {
		w.model.changedWindows[w] = struct{}{}
	}
}

func (w *Window) notify(hook string) { w.model.Notify(Event{Hook: hook, Window: w}) }

// LatestWinlink returns w's place in the most recently used session that holds it.
func (w *Window) LatestWinlink() *Winlink {
	best := w.Winlinks[0].Session
	for _, winlink := range w.Winlinks[1:] {
		if winlink.Session.used > best.used {
			best = winlink.Session
		}
	}
	return best.WinlinkOf(w)
}

// HeldOutside reports whether a session other than s holds w.
func (w *Window) HeldOutside(s *Session) bool {
	return slices.ContainsFunc(w.Winlinks, func(l *Winlink) bool { return l.Session != s })
}

// Rename sets w's name.
func (w *Window) Rename(name string) {
	w.Name = name
	w.MarkChanged()
	w.notify("window-renamed")
}

// PaneAt returns the pane with an index, or nil.
func (w *Window) PaneAt(index int) *Pane {
	if i := index - w.Options.Int("pane-base-index"); 0 <= i && i < len(w.Panes) {
		return w.Panes[i]
	}
	return nil
}

// Zoom makes the active pane fill the window, or undoes that. A lone pane is never zoomed.
func (w *Window) Zoom(on bool) {
	on = on && len(w.Panes) > 1
	if on != w.Zoomed {
		w.Zoomed = on
		w.layoutChanged()
	}
}

// Resize sets the window's size, or the least that its layout fits.
func (w *Window) Resize(cols, rows int) {
	for axis, size := range [...]int{Across: cols, Down: rows} {
		w.resizeCell(w.Root, Axis(axis), w.resizeChange(Axis(axis), size))
	}
	w.Cols, w.Rows = w.Root.Cols, w.Root.Rows
	w.layoutChanged()
	w.notify("window-resized")
}

func (w *Window) layoutChanged() {
	w.place(w.Panes...)
	w.notify("window-layout-changed")
}

// ApplyBorderStatus must follow a change of pane-border-status. Panes that a zoom hides keep their size until it ends.
func (w *Window) ApplyBorderStatus() {
	if w.Zoomed {
		w.place(w.Active)
	} else {
		w.place(w.Panes...)
	}
}

// place gives panes the position and size of their cells.
func (w *Window) place(panes ...*Pane) {
	w.status = w.Options.String("pane-border-status")
	w.Root.X, w.Root.Y = 0, 0
	w.Root.position()
	whole := &Cell{Cols: w.Cols, Rows: w.Rows}
	for _, p := range panes {
		cell := p.cell
		if cell == nil || w.Zoomed && p == w.Active {
			cell = whole
		}
		cols, rows := cell.Cols, cell.Rows
		p.X, p.Y = cell.X, cell.Y
		if w.titled(cell) && rows > 1 {
			rows--
			if w.status == statusTop {
				p.Y++
			}
		}
		if cols != p.Cols || rows != p.Rows {
			p.Cols, p.Rows = cols, rows
			w.model.resized[p] = struct{}{}
		}
	}
	w.MarkChanged()
}

// Rotate moves every pane to the place of the one before it, or after it. The active place stays the same.
func (w *Window) Rotate(down bool) {
	cells := make([]*Cell, len(w.Panes))
	for i, p := range w.Panes {
		cells[i] = p.cell
	}
	active, cut := slices.Index(w.Panes, w.Active), 1
	if down {
		cut = len(w.Panes) - 1
	}
	w.Panes = slices.Concat(w.Panes[cut:], w.Panes[:cut])
	for i, p := range w.Panes {
		cells[i].setPane(p)
	}
	w.Panes[active].Select()
	w.place(w.Panes...)
}

func (w *Window) destroy() {
	delete(w.model.windows, w.ID)
	delete(w.model.changedWindows, w)
	for len(w.Winlinks) > 0 {
		s := w.Winlinks[0].Session
		w.Winlinks[0].Unlink()
		if s.Alive() && s.Options.On("renumber-windows") {
			s.Renumber()
		}
	}
}
