package screen

import "strings"

// history paints the lines after since, and reports whether the budget of bytes was enough for all.
// No mark that it reports is above limit.
func (p *painter) history(h *history, since, limit Mark, budget int) bool {
	first, mark := h.after(since)
	var l line
	for r := range h.from(first) {
		// Rows that are one line stay together, unless it is very long.
		if spent := p.emitted + len(p.out); spent >= budget && (!p.wrapping || spent-budget > maxChunk) {
			p.wrapping = false
			return false
		}
		r.decode(&l)
		l.truncate(p.cols)
		mark += r.weight()
		p.marks = append(p.marks, clamp(mark, p.reached, limit))
		p.line(&l)
	}
	return true
}

func (p *painter) grid(lines []*line) {
	// Blank rows at the bottom only serve to push history off the screen. tmux tells a pane its
	// size late, and they would scroll the text out of one that is already shorter.
	for n := len(lines); len(p.marks) == 0 && n > 1 && lines[n-1].untouched() && !lines[n-2].wrapped; n-- {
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
		if p.started {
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
