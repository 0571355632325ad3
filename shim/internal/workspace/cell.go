package workspace

import "slices"

// Axis is a direction in which cells follow one another.
type Axis uint8

// The axes.
const (
	Across Axis = iota
	Down
)

const (
	statusTop    = "top"
	statusBottom = "bottom"
)

// Cell is a node of a layout: a pane, or children with a border of one cell between each two.
type Cell struct {
	X, Y, Cols, Rows int
	Pane             *Pane
	Axis             Axis
	Children         []*Cell

	parent *Cell
}

func (c *Cell) extent(axis Axis) *int {
	if axis == Across {
		return &c.Cols
	}
	return &c.Rows
}

func (c *Cell) runs(axis Axis) bool { return c != nil && len(c.Children) > 0 && c.Axis == axis }

func (c *Cell) index() int { return slices.Index(c.parent.Children, c) }

// setPane puts p in c. A nil cell leaves p outside the layout.
func (c *Cell) setPane(p *Pane) {
	p.cell = c
	if c != nil {
		c.Pane = p
	}
}

func (c *Cell) insert(position int, child *Cell) *Cell {
	child.parent = c
	c.Children = slices.Insert(c.Children, position, child)
	return child
}

func (c *Cell) add(child *Cell) *Cell { return c.insert(len(c.Children), child) }

// position derives the offsets of c's descendants from their sizes.
func (c *Cell) position() {
	x, y := c.X, c.Y
	for _, child := range c.Children {
		child.X, child.Y = x, y
		child.position()
		if c.Axis == Across {
			x += child.Cols + 1
		} else {
			y += child.Rows + 1
		}
	}
}

// leaves appends the cells that hold panes, in order.
func (c *Cell) leaves(list []*Cell) []*Cell {
	if len(c.Children) == 0 {
		return append(list, c)
	}
	for _, child := range c.Children {
		list = child.leaves(list)
	}
	return list
}

// titled reports whether c gives up a row to pane-border-status, having no border on that side.
func (w *Window) titled(c *Cell) bool {
	if w.status != statusTop && w.status != statusBottom {
		return false
	}
	for ; c.parent != nil; c = c.parent {
		edge := 0
		if w.status == statusBottom {
			edge = len(c.parent.Children) - 1
		}
		if c.parent.Axis == Down && c.parent.Children[edge] != c {
			return false
		}
	}
	return true
}

// shrinkRoom returns how much c can shrink along an axis.
func (w *Window) shrinkRoom(c *Cell, axis Axis) int {
	if len(c.Children) == 0 {
		least := 1
		if axis == Down && w.titled(c) {
			least++
		}
		return max(*c.extent(axis)-least, 0)
	}
	total := w.shrinkRoom(c.Children[0], axis)
	for _, child := range c.Children[1:] {
		if c.Axis == axis {
			total += w.shrinkRoom(child, axis)
		} else {
			total = min(total, w.shrinkRoom(child, axis))
		}
	}
	return total
}

// least returns the extent in which each of c's panes has one cell.
func (c *Cell) least(axis Axis) int {
	total := 1
	for i, child := range c.Children {
		if c.Axis == axis && i > 0 {
			total += 1 + child.least(axis)
		} else {
			total = max(total, child.least(axis))
		}
	}
	return total
}

// resizeCell changes c's size, by no less than minus its slack. Children
// along the axis take or give one cell each in turn, from the first.
func (w *Window) resizeCell(c *Cell, axis Axis, change int) {
	*c.extent(axis) += change
	if !c.runs(axis) {
		for _, child := range c.Children {
			w.resizeCell(child, axis, change)
		}
		return
	}
	for before := 0; change != 0 && change != before; {
		before = change
		for _, child := range c.Children {
			switch {
			case change > 0:
				w.resizeCell(child, axis, 1)
				change--
			case change < 0 && w.shrinkRoom(child, axis) > 0:
				w.resizeCell(child, axis, -1)
				change++
			}
		}
	}
}

// substitute puts c where old is.
func (w *Window) substitute(old, c *Cell) {
	c.parent = old.parent
	if old.parent == nil {
		w.Root = c
	} else {
		old.parent.Children[old.index()] = c
	}
}

// removeCell gives c's room to the cell before it, or after it.
// The only cell of a window goes to a pane that had no room.
func (w *Window) removeCell(c *Cell) {
	if c == nil {
		return
	}
	parent := c.parent
	if parent == nil {
		c.setPane(w.Panes[0])
		return
	}
	heir := c.index() - 1
	if heir < 0 {
		heir = 1
	}
	w.resizeCell(parent.Children[heir], parent.Axis, *c.extent(parent.Axis)+1)
	parent.Children = without(parent.Children, c)
	if len(parent.Children) == 1 {
		w.substitute(parent, parent.Children[0])
	}
}
