package workspace

// along returns the cell around p that has siblings along an axis, or nil.
func (p *Pane) along(axis Axis) *Cell {
	c := p.cell
	for c != nil && !c.parent.runs(axis) {
		c = c.parent
	}
	return c
}

// ResizeTo brings p as near to a size as its neighbours allow.
func (p *Pane) ResizeTo(axis Axis, size int) {
	c := p.along(axis)
	if c == nil {
		return
	}
	if axis == Down && p.Window.atTitledEdge(p) {
		size++
	}
	change := size - *c.extent(axis)
	if c.index() == len(c.parent.Children)-1 {
		change = -change
	}
	p.MoveBorder(axis, change)
}

func (w *Window) atTitledEdge(p *Pane) bool {
	return w.status == statusTop && p.Y == 1 || w.status == statusBottom && p.Y+p.Rows == w.Rows-1
}

// MoveBorder moves the border after p, or before it if it is the last, by up to change cells.
func (p *Pane) MoveBorder(axis Axis, change int) {
	c := p.along(axis)
	if c == nil {
		return
	}
	w, cells := p.Window, c.parent.Children
	i := min(c.index(), len(cells)-2)
	take := func(donor, taker *Cell, want int) int {
		n := min(want, w.shrinkRoom(donor, axis))
		w.resizeCell(taker, axis, n)
		w.resizeCell(donor, axis, -n)
		return n
	}
	for j := i + 1; change > 0 && j < len(cells); j++ {
		change -= take(cells[j], cells[i], change)
	}
	for j := i - 1; change > 0 && j >= 0; j-- {
		change -= take(cells[j], cells[i], change)
	}
	for j := i; change < 0 && j >= 0; j-- {
		change += take(cells[j], cells[i+1], -change)
	}
	w.layoutChanged()
}

// Spread evens out the nearest cells around p that are uneven.
func (p *Pane) Spread() {
	for c := p.cell; c != nil && c.parent != nil; c = c.parent {
		if p.Window.spread(c.parent) {
			break
		}
	}
	p.Window.layoutChanged()
}

// spread gives c's children equal sizes, and the last one the remainder. It reports whether any changed.
func (w *Window) spread(c *Cell) bool {
	sizes := w.equalSizes(c)
	for i, size := range sizes {
		child := c.Children[i]
		if *child.extent(c.Axis)-size > w.shrinkRoom(child, c.Axis) {
			return false
		}
	}
	changed := false
	for i, size := range sizes {
		change := size - *c.Children[i].extent(c.Axis)
		w.resizeCell(c.Children[i], c.Axis, change)
		changed = changed || change != 0
	}
	return changed
}

// equalSizes returns nil if the children cannot have a cell each.
func (w *Window) equalSizes(c *Cell) []int {
	n, room := len(c.Children), *c.extent(c.Axis)
	if c.Axis == Down && w.titled(c) {
		room--
	}
	each := (room - (n - 1)) / n
	if each <= 0 {
		return nil
	}
	sizes := make([]int, n)
	for i, child := range c.Children {
		sizes[i] = each
		if i == n-1 {
			sizes[i] = room - (each+1)*(n-1)
		}
		if c.Axis == Down && w.titled(child) {
			sizes[i]++
		}
	}
	return sizes
}

// Fit is Resize, except that it does nothing, and so sets off no hook, if the size would stay as it is.
func (w *Window) Fit(cols, rows int) {
	for axis, size := range [...]int{Across: cols, Down: rows} {
		if w.resizeChange(Axis(axis), size) != 0 {
			w.Resize(cols, rows)
			return
		}
	}
}

// resizeChange is how far the window can go towards a size.
func (w *Window) resizeChange(axis Axis, size int) int {
	return max(min(size, MaxSize)-*w.Root.extent(axis), -w.shrinkRoom(w.Root, axis))
}

// FillWindow gives a pane that a zoom hides the window's size, until the zoom ends.
func (p *Pane) FillWindow() {
	w := p.Window
	p.X = 0
	p.Y = 0
	p.Cols = w.Cols
	p.Rows = w.Rows
	w.model.resized[p] = struct{}{}
}
