package workspace

import (
	"slices"

	"tethermux/relay"
	"tethermux/shim/internal/options"
)

// Pane is one terminal's place in a window.
type Pane struct {
	// ID is the workspace's, and Number what tmux commands know it by. They differ in a private server.
	ID, Number relay.SurfaceID
	Window     *Window
	Options    *options.Store
	// X, Y, Cols and Rows leave out borders. A pane with no room has the window's.
	X, Y, Cols, Rows int
	// Beside is the pane that this one was split from, and Direction the side it took.
	Beside    relay.SurfaceID
	Direction relay.Direction
	// Command and Dir are what a respawn replays.
	Command  []string
	Dir      string
	InputOff bool
	Borders  Borders

	// cell is nil while the window has no room for the pane.
	cell     *Cell
	selected uint64
}

// Borders are the styles that were last set for one pane or one window. In tmux 3.3a both
// go to the window's option, where each teammate's colour would replace the one before.
type Borders struct{ Plain, Active string }

// NewPane returns a pane that is in no window yet, and so in no model.
func NewPane(id relay.SurfaceID) *Pane {
	return &Pane{ID: id, Number: id, Beside: relay.NoSurface, Options: options.New(nil)}
}

// Alive reports whether p is in a window. It may be nil.
func (p *Pane) Alive() bool { return p != nil && p.Window != nil && p.Window.model.panes[p.ID] == p }

// MarkChanged marks p as changed for viewers.
func (p *Pane) MarkChanged() { p.Window.model.changedPanes[p] = struct{}{} }

// Index returns p's number in its window.
func (p *Pane) Index() int {
	return slices.Index(p.Window.Panes, p) + p.Window.Options.Int("pane-base-index")
}

// Step returns the pane that is n places after p in its window, going round at the ends.
func (p *Pane) Step(n int) *Pane { return around(p.Window.Panes, p, n) }

// Select makes p its window's active pane.
func (p *Pane) Select() {
	w := p.Window
	if w.Active == p {
		return
	}
	w.Active, w.Last, p.selected = p, w.Active, w.model.nextOrder()
	if w.Zoomed {
		w.place(w.Panes...)
	}
	w.notify("window-pane-changed")
}

// Close removes p, and with it a window or session that has no other pane.
func (p *Pane) Close() {
	m := p.Window.model
	p.leaveWindow()
	delete(m.panes, p.ID)
	delete(m.numbered, p.Number)
	delete(m.changedPanes, p)
	delete(m.resized, p)
}

func (w *Window) addPane(p *Pane, position int) {
	w.Panes = slices.Insert(w.Panes, position, p)
	w.model.panes[p.ID] = p
	w.model.numbered[p.Number] = p
	p.setWindow(w)
}

func (p *Pane) setWindow(w *Window) {
	p.Window = w
	p.Options.SetParent(w.Options)
	p.MarkChanged()
}

// leaveWindow takes p out of its window, if it has one.
func (p *Pane) leaveWindow() {
	w := p.Window
	if w == nil {
		return
	}
	w.Zoom(false)
	if w.model.Marked == p {
		w.model.Marked = nil
	}
	if len(w.Panes) == 1 {
		w.Panes = nil
		w.destroy()
		return
	}
	w.replaceActive(p)
	w.Panes = without(w.Panes, p)
	w.removeCell(p.cell)
	p.cell = nil
	w.layoutChanged()
}

// replaceActive finds another active pane, if that was p.
func (w *Window) replaceActive(p *Pane) {
	switch p {
	case w.Last:
		w.Last = nil
	case w.Active:
		switch {
		case w.Last != nil:
			w.Active = w.Last
			w.Last = nil
		case p == w.Panes[0]:
			w.Active = p.Step(1)
		default:
			w.Active = p.Step(-1)
		}
		w.notify("window-pane-changed")
	}
}

// SwapPanes exchanges the places of two panes. With follow, the target becomes
// active; without it, each window's active place stays the same.
func SwapPanes(source, target *Pane, follow bool) {
	if source == target {
		return
	}
	from, to := source.Window, target.Window
	i, j := slices.Index(from.Panes, source), slices.Index(to.Panes, target)
	from.Panes[i], to.Panes[j] = target, source
	cell := source.cell
	target.cell.setPane(source)
	cell.setPane(target)
	source.setWindow(to)
	target.setWindow(from)

	if follow || from.Active == source {
		target.Select()
	}
	if follow && from != to || !follow && to.Active == target {
		source.Select()
	}
	from.layoutChanged()
	if from != to {
		if m := from.model; m.Marked == source || m.Marked == target {
			m.Marked = nil
		}
		if from.Last == source {
			from.Last = nil
		}
		if to.Last == target {
			to.Last = nil
		}
		to.layoutChanged()
	}
}
