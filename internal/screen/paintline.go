package screen

// line paints l below the last one, scrolling if that was on the bottom row.
func (p *painter) line(l *line) {
	l = l.within(p.cols)
	end := min(l.used, len(l.text))
	for end > 0 && l.text[end-1] == erased {
		end--
	}
	if p.wrapping {
		// Only a character that does not fit makes a terminal join two rows.
		for p.use(pen{}); p.x+l.cell(0).width() <= p.cols; p.x++ {
			p.put(" ")
		}
		end = max(end, 1)
	} else if p.started {
		p.use(pen{})
		p.put("\r\n")
	}
	if l.wrapped {
		end = max(l.used, 1)
	}
	for p.x = 0; p.x < end; {
		c := l.cell(p.x)
		p.cell(c)
		if p.x == 0 {
			p.scrolled()
		}
		p.x += c.width()
	}
	if end == 0 {
		p.scrolled()
	}
	if p.wrapping && p.x < p.cols && l.pen(0).style&backgrounds != 0 {
		// Some terminals fill a row that scrolls in with the colour of the character that wrapped.
		p.use(pen{})
		p.put("\x1b[K")
	}
	p.backgrounds(l)
	p.started, p.wrapping = true, l.wrapped
}

// scrolled notes that the cursor has reached a new line, which may have pushed one into scrollback.
func (p *painter) scrolled() {
	if gone := p.written - p.rows; gone >= 0 && gone < len(p.marks) {
		p.reached = p.marks[gone]
	}
	p.written++
}

func (p *painter) cell(c cell) {
	p.room()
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

// within returns the line, or a copy cut to cols: history is not reflowed while the alternate
// screen is showing.
func (l *line) within(cols int) *line {
	if max(l.used, len(l.text)) <= cols {
		return l
	}
	cut := new(line)
	record(appendRecord(nil, l)).decode(cut)
	cut.truncate(cols)
	return cut
}
