package workspace

import "tethermux/relay"

// inner returns the first and last rows that panes can have.
func (w *Window) inner() (top, bottom int) {
	switch w.status {
	case statusTop:
		return 1, w.Rows - 1
	case statusBottom:
		return 0, w.Rows - 2
	}
	return 0, w.Rows - 1
}

// AtEdge reports whether p lies along a side of its window.
func (p *Pane) AtEdge(side relay.Direction) bool {
	top, bottom := p.Window.inner()
	switch side {
	case relay.Left:
		return p.X == 0
	case relay.Right:
		return p.X+p.Cols == p.Window.Cols
	case relay.Up:
		return p.Y == top
	default:
		return p.Y+p.Rows-1 == bottom
	}
}

// Neighbour returns the most recently active pane on one side of p, going round at the edges, or nil.
func (p *Pane) Neighbour(side relay.Direction) *Pane {
	var best *Pane
	for _, other := range p.Window.Panes {
		if other != p && other.cell != nil && p.faces(other, side) && (best == nil || other.selected > best.selected) {
			best = other
		}
	}
	return best
}

func (p *Pane) faces(other *Pane, side relay.Direction) bool {
	// A pane counts as reaching over its far border.
	level := other.Y <= p.Y+p.Rows && other.Y+other.Rows > p.Y
	plumb := other.X <= p.X+p.Cols && other.X+other.Cols > p.X
	wraps := func(opposite relay.Direction) bool { return p.AtEdge(side) && other.AtEdge(opposite) }
	switch side {
	case relay.Left:
		return level && (other.X+other.Cols+1 == p.X || wraps(relay.Right))
	case relay.Right:
		return level && (p.X+p.Cols+1 == other.X || wraps(relay.Left))
	case relay.Up:
		return plumb && (other.Y+other.Rows+1 == p.Y || wraps(relay.Down))
	default:
		return plumb && (p.Y+p.Rows+1 == other.Y || wraps(relay.Up))
	}
}

// PaneNear returns the visible pane at an edge or corner, or nil. Each coordinate is -1 (left or top), 0 or 1.
func (w *Window) PaneNear(across, down int) *Pane {
	if w.Zoomed {
		return w.Active
	}
	top, bottom := w.inner()
	x, y := [...]int{0, w.Cols / 2, w.Cols - 1}[across+1], [...]int{top, w.Rows / 2, bottom}[down+1]
	for _, p := range w.Panes {
		if p.cell != nil && p.X <= x && x <= p.X+p.Cols && p.Y <= y && y <= p.Y+p.Rows {
			return p
		}
	}
	return nil
}
