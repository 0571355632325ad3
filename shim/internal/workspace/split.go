package workspace

import (
	"slices"

	"tethermux/relay"
)

// Half is the Size of a split that shares the room equally.
const Half = -1

// Split says where a pane goes beside another.
type Split struct {
	Direction relay.Direction
	// Size is the new pane's extent, or Half.
	Size int
	// Full splits the whole window instead of one pane.
	Full bool
}

// Axis returns the axis along which the two panes will lie.
func (s Split) Axis() Axis {
	if s.Direction == relay.Left || s.Direction == relay.Right {
		return Across
	}
	return Down
}

func (s Split) before() bool { return s.Direction == relay.Left || s.Direction == relay.Up }

// cut is a split worked out: the cell to divide, and what it and the new cell get.
type cut struct {
	cell        *Cell
	kept, given int
}

// plan reports false if there is no room.
func (s Split) plan(p *Pane) (cut, bool) {
	w, c, axis := p.Window, p.cell, s.Axis()
	if s.Full {
		c = w.Root
	}
	if c == nil {
		return cut{}, false
	}
	total, least := *c.extent(axis), 3
	if axis == Down && w.titled(c) {
		least++
	}
	if total < least {
		return cut{}, false
	}
	second := s.Size
	switch {
	case s.Size == Half:
		second = (total+1)/2 - 1
	case s.before() && s.Size < total:
		second = total - s.Size - 1
	}
	second = max(1, min(second, total-2))
	result := cut{cell: c, kept: total - 1 - second, given: second}
	if s.before() {
		result.kept, result.given = result.given, result.kept
	}
	return result, !s.Full || w.scalable(c, axis, result.kept)
}

// Measure returns the size that Insert would give a pane beside p, so that its process can start at that size.
func (s Split) Measure(p *Pane) (cols, rows int) {
	w := p.Window
	c, ok := s.plan(p)
	if !ok {
		c.cell = &Cell{Cols: w.Cols, Rows: w.Rows}
	}
	size := Cell{Cols: c.cell.Cols, Rows: c.cell.Rows}
	titled := w.titled(c.cell)
	if ok {
		*size.extent(s.Axis()) = c.given
		titled = titled && (s.Axis() == Across || s.before() == (w.status == statusTop))
	}
	if titled && size.Rows > 1 {
		size.Rows--
	}
	return size.Cols, size.Rows
}

// Insert puts a new pane beside another. With no room, it is in the window but outside the layout.
func (s Split) Insert(p, beside *Pane) {
	w := beside.Window
	position := slices.Index(w.Panes, beside)
	switch {
	case s.Full && s.before():
		position = 0
	case s.Full:
		position = len(w.Panes)
	case !s.before():
		position++
	}
	s.placePane(p, beside, s.open(beside), position)
}

// Join moves p from where it is to beside another pane. Unlike a new pane's, its index is next to that pane's even with Full.
func (s Split) Join(p, beside *Pane) {
	p.Window.Zoom(false)
	cell := s.open(beside)
	p.leaveWindow()
	position := slices.Index(beside.Window.Panes, beside)
	if !s.before() {
		position++
	}
	s.placePane(p, beside, cell, position)
}

func (s Split) placePane(p, beside *Pane, cell *Cell, position int) {
	p.Beside = beside.ID
	p.Direction = s.Direction
	beside.Window.addPane(p, position)
	cell.setPane(p)
	beside.Window.layoutChanged()
}

// open makes an empty cell beside p, or returns nil.
func (s Split) open(p *Pane) *Cell {
	w, axis := p.Window, s.Axis()
	w.Zoom(false)
	plan, ok := s.plan(p)
	if !ok {
		return nil
	}
	old := plan.cell
	fresh := &Cell{Cols: old.Cols, Rows: old.Rows}
	*fresh.extent(axis) = plan.given

	if old.runs(axis) {
		*old.extent(axis) = plan.kept
		w.rescale(old)
		*old.extent(axis) += 1 + plan.given
		if s.before() {
			return old.insert(0, fresh)
		}
		return old.add(fresh)
	}
	if !old.parent.runs(axis) {
		parent := &Cell{Cols: old.Cols, Rows: old.Rows, Axis: axis}
		w.substitute(old, parent)
		parent.add(old)
	}
	position := old.index()
	if !s.before() {
		position++
	}
	old.parent.insert(position, fresh)
	*old.extent(axis) = plan.kept
	w.rescale(old)
	return fresh
}

// share returns the size of child i when c, whose children span from, is scaled to span to, and left remains.
func (w *Window) share(c *Cell, i, from, to, left int) int {
	after := len(c.Children) - 1 - i
	if after == 0 {
		return left
	}
	size := *c.Children[i].extent(c.Axis)
	reserved := max(2*after, size-w.shrinkRoom(c.Children[i], c.Axis))
	size = size * to / from
	if reserved <= left {
		size = min(size, left-reserved)
	}
	return max(size, 1)
}

// scalable reports whether c's panes would all survive its being scaled to size.
func (w *Window) scalable(c *Cell, axis Axis, size int) bool {
	if !c.runs(axis) {
		return size >= 1 && !slices.ContainsFunc(c.Children, func(child *Cell) bool { return !w.scalable(child, axis, size) })
	}
	if size < 2*len(c.Children)-1 {
		return false
	}
	left := size
	for i, child := range c.Children {
		part := w.share(c, i, *c.extent(axis), size, left)
		if part > left || !w.scalable(child, axis, part) {
			return false
		}
		left -= part + 1
	}
	return true
}

// rescale fits c's descendants to its new size, in proportion.
func (w *Window) rescale(c *Cell) {
	from := len(c.Children) - 1
	for _, child := range c.Children {
		from += *child.extent(c.Axis)
	}
	to := *c.extent(c.Axis)
	left, needed := to, c.least(c.Axis)
	for i, child := range c.Children {
		// tmux's shares can leave no room for a child that has children of its own.
		least := child.least(c.Axis)
		needed -= least + 1
		part := max(least, min(w.share(c, i, from, to, left), left-needed-1))
		child.Cols, child.Rows = c.Cols, c.Rows
		*child.extent(c.Axis) = part
		left -= part + 1
		w.rescale(child)
	}
}
