package screen

import "strings"

// history paints the lines after since. It returns the mark after the last, and reports whether the budget of bytes
// was enough for all. No mark that it emits is above limit.
func (p *painter) history(h *history, since, limit Mark, budget int) (written Mark, whole bool) {
	first, mark := h.after(since)
	var l line
	var wraps []bool
	for r := range h.from(first) {
		// A part has two screens of history at least, so that the grid drawn after it is the lesser cost.
		// Rows that are one line stay together, unless it is very long. Entering the alternate screen would
		// also part a line that has begun to scroll off, so a few more are painted to find a better place.
		n, over := len(wraps), p.emitted+len(p.out)-budget
		full := over >= 0 && n >= 2*p.rows
		clean := full && !p.wrapping && (!wraps[n-p.rows] || n >= 3*p.rows && over > budget)
		if budget == 0 || clean || full && n >= 4*p.rows && over > maxChunk {
			return mark, false
		}
		wraps = append(wraps, r.wrapped())
		r.decode(&l)
		l.truncate(p.cols)
		mark += r.weight()
		p.marks = append(p.marks, clamp(mark, p.reached, limit))
		p.line(&l)
	}
	return mark, true
}

// endLine moves to the start of a new line, if one has been written.
func (p *painter) endLine() {
	p.use(pen{})
	if p.started {
		p.put("\r\n")
		p.scrolled()
	}
	p.started, p.wrapping = false, false
}

// alternateGrid enters the alternate screen, where nothing scrolls into history, and paints lines on it.
func (p *painter) alternateGrid(lines []*line) {
	p.put("\x1b[?1049h")
	p.use(pen{})
	p.put(resetKeys + Clear)
	p.marks, p.continues = nil, false
	p.grid(lines)
}

func (p *painter) grid(lines []*line) {
	// Blank rows at the bottom only serve to push history off the screen. tmux tells a pane its
	// size late, and they would scroll the text out of one that is already shorter.
	for n := len(lines); len(p.marks) == 0 && !p.continues && n > 1 && lines[n-1].untouched() && !lines[n-2].wrapped; n-- {
		lines = lines[:n-1]
	}
	for _, l := range lines {
		p.line(l)
	}
	p.started, p.wrapping = false, false
}

// line paints l below the last one, scrolling if that was on the bottom row.
func (p *painter) line(l *line) {
	end := min(l.used, len(l.text))
	for end > 0 && l.text[end-1] == erased {
		end--
	}
	if p.wrapping {
		// Only a character that does not fit makes a terminal join two rows.
		if p.x+l.cell(0).width() <= p.cols {
			p.cell(p.gap)
		}
		end = max(end, 1)
	} else {
		p.use(pen{})
		if p.started && p.inPlace {
			p.put("\r\x1b[B")
		} else if p.started {
			p.put("\r\n")
		}
		p.scrolled()
	}
	if l.wrapped {
		end = max(l.used, p.cols-1, 1)
		p.gap = unjoined(l.cell(p.cols - 1))
	}
	for p.x = 0; p.x < end; {
		c := l.cell(p.x)
		if c.extra != nil {
			c = withoutLooseJoiner(c, l, p.x+c.width(), end)
		}
		p.cell(c)
		if p.x == 0 && p.wrapping {
			p.scrolled()
		}
		p.x += c.width()
	}
	if p.wrapping && p.x < p.cols && l.pen(0).style&backgrounds != 0 {
		// Some terminals fill a row that scrolls in with the colour of the character that wrapped.
		p.use(pen{})
		p.put("\x1b[K")
	}
	p.backgrounds(l)
	p.started = true
	p.wrapping = l.wrapped
}

// withoutLooseJoiner keeps a cell that ends in a joiner from swallowing the one painted next, which an edit put beside it.
func withoutLooseJoiner(c cell, l *line, next, end int) cell {
	if kind := at(l.text, next); kind == narrow || kind == wideLeft || next >= end && l.wrapped {
		return unjoined(c)
	}
	return c
}

func unjoined(c cell) cell {
	e := c.extra.value()
	if marks := strings.TrimRight(e.marks, string(zeroWidthJoiner)); marks != e.marks {
		e.marks = marks
		c.extra = e.pointer()
	}
	return c
}

// scrolled notes that the cursor has reached a new line, which may have pushed one into scrollback.
// It must follow the bytes that did so with no flush between.
func (p *painter) scrolled() {
	if gone := p.written - p.rows; gone >= 0 && gone < len(p.marks) {
		p.reached = p.marks[gone]
	}
	p.written++
}

func (p *painter) cell(c cell) {
	p.flushIfFull()
	p.use(c.pen)
	p.out = c.appendText(p.out)
}

// backgrounds paints the colour of the erased cells after the text, without making text of them.
func (p *painter) backgrounds(l *line) {
	moved := false
	for x := p.x; x < len(l.styles); {
		n := runLength(l.styles[x:])
		if l.styles[x] != 0 {
			p.use(pen{style: l.styles[x]})
			p.printf("\x1b[%dG\x1b[%dX", x+1, n)
			moved = true
		}
		x += n
	}
	if moved && l.wrapped {
		p.printf("\x1b[%dG", p.x+1)
	}
}

func (l *line) untouched() bool { return l.used == 0 && len(l.styles) == 0 && !l.wrapped }
