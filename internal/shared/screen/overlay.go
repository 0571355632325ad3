package screen

import (
	"fmt"
	"strings"
)

// Cell is one column of a row. The zero Cell is erased.
type Cell struct{ cell cell }

// Rune returns the cell's character: a space if it is erased, and zero for the right half of a wide one.
func (c Cell) Rune() rune {
	switch c.cell.kind {
	case erased:
		return ' '
	case wideRight:
		return 0
	case narrow, wideLeft:
		return c.cell.r
	}
	return rune(c.cell.kind)
}

// Reversed reports whether the cell's colours are swapped, as programs that draw their own cursor do.
func (c Cell) Reversed() bool { return c.cell.style&reverse != 0 }

// AppendLike appends the one or two cells of r, in the colours and attributes of c.
func (c Cell) AppendLike(dst []Cell, r rune) []Cell {
	look := pen{style: c.cell.style &^ graphic}
	if RuneWidth(r) == 2 {
		return append(dst, Cell{cell{wideLeft, r, look}}, Cell{cell{kind: wideRight, pen: look}})
	}
	return append(dst, Cell{cell{narrow, r, look}})
}

// AppendCursorRow appends every cell of the cursor's row.
func (s *Screen) AppendCursorRow(dst []Cell) []Cell {
	for x := range s.cols {
		dst = append(dst, Cell{s.lines[s.y].cell(x)})
	}
	return dst
}

// CanOverlay reports whether AppendOverlay has the same effect on every terminal in the screen's state.
func (s *Screen) CanOverlay() bool {
	if s.modes.Insert || s.modes.Synchronized || s.shift != 0 || s.graphics[0] || s.x >= s.cols {
		return false
	}
	for _, e := range s.lines[s.y].extras {
		// Terminals disagree on the width of joined emoji, and of those with a variation selector.
		if strings.ContainsAny(e.value().marks, "\u200d\ufe0f") {
			return false
		}
	}
	return true
}

// Overlay is cells to show on the cursor's row, short of its last column.
type Overlay struct {
	// Column is that of the first cell, and Cursor is where the cursor is left.
	Column, Cursor int
	Cells          []Cell
}

// AppendOverlay appends what draws o on a terminal in the screen's state, except that its cursor is
// in the given column. The pen, the modes and the saved cursor are left as they were.
func (s *Screen) AppendOverlay(dst []byte, cursor int, o Overlay) []byte {
	p := painter{pen: s.pen, x: cursor, emit: func(chunk []byte, _ Mark) { dst = append(dst, chunk...) }}
	p.step(o.Column)
	p.use(pen{})
	p.printf("\x1b[%dX", len(o.Cells))
	for i, c := range o.Cells {
		switch {
		case c.cell.kind == wideRight, c.cell.kind == erased && c.cell.style == 0:
		case c.cell.kind == erased:
			p.step(o.Column + i)
			p.use(pen{style: c.cell.style})
			p.put("\x1b[X")
		default:
			p.step(o.Column + i)
			p.cell(c.cell)
			p.x += c.cell.width()
		}
	}
	p.step(o.Cursor)
	p.use(s.pen)
	p.flush()
	return dst
}

// step moves to a column by its distance, which holds even if the terminal counts the text before it otherwise.
func (p *painter) step(x int) {
	if x > p.x {
		p.out = fmt.Appendf(p.out, "\x1b[%dC", x-p.x)
	} else if x < p.x {
		p.out = fmt.Appendf(p.out, "\x1b[%dD", p.x-x)
	}
	p.x = x
}
