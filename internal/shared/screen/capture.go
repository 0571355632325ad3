package screen

import "bytes"

// Capture returns what tmux's capture-pane prints. With Alternate, it returns nothing unless the
// alternate screen is showing.
func (s *Screen) Capture(o CaptureOptions) []byte {
	grid, above := s.lines, s.history.lines
	if o.Alternate {
		if s.main == nil {
			return nil
		}
		grid, above = s.main.lines, 0
	}
	first, last := clamp(o.Start, -above, len(grid)-1), clamp(o.End, -above, len(grid)-1)
	first, last = min(first, last), max(first, last)

	c := capturer{CaptureOptions: o, cols: s.cols}
	y := first
	if y < 0 {
		var l line
		for r := range s.history.from(above + y) {
			r.decode(&l)
			c.line(&l)
			y++
			if y > last {
				break
			}
		}
	}
	for ; y <= last; y++ {
		c.line(grid[y])
	}
	return c.out
}

type capturer struct {
	CaptureOptions
	cols int
	out  []byte
	last pen // carried from line to line
}

func (c *capturer) line(l *line) {
	start := len(c.out)
	for x := range min(l.used, c.cols) {
		cell := l.cell(x)
		if cell.kind == wideRight {
			continue
		}
		if c.Escapes && cell.pen != c.last {
			c.change(cell.pen)
		}
		if c.Octal && cell.kind == '\\' && cell.extra.value().marks == "" {
			c.out = append(c.out, '\\')
		}
		c.out = cell.appendText(c.out)
	}
	if !c.Join && !c.TrailingSpaces {
		c.out = c.out[:start+len(bytes.TrimRight(c.out[start:], " "))]
	}
	if !c.Join || !l.wrapped {
		c.out = append(c.out, '\n')
	}
}

func (c *capturer) control(b byte) {
	if c.Octal {
		c.out = append(c.out, '\\', '0', '0'+b>>3, '0'+b&7)
	} else {
		c.out = append(c.out, b)
	}
}

// change writes the sequences that lead to the next pen, spelled as tmux spells them.
func (c *capturer) change(next pen) {
	was, now := c.last.style, next.style
	wasLine, nowLine := c.last.extra.value().underline, next.extra.value().underline
	c.last = next

	reset := was&attributes&^underlines&^now != 0 ||
		was.underline() != 0 && was.underline() != now.underline() ||
		wasLine != 0 && nowLine == 0
	var params []byte
	added := now &^ was
	if reset {
		params = append(params, "0;"...)
		added = now
	}
	params = added.appendAttributes(params)
	if added&overline != 0 {
		params = append(params, "5:3;"...)
	}
	if len(params) > 0 {
		c.sgr(params[:len(params)-1])
	}
	if reset || was.foreground() != now.foreground() {
		c.sgr(now.foreground().append(params[:0], 30, ';'))
	}
	if reset || was.background() != now.background() {
		c.sgr(now.background().append(params[:0], 40, ';'))
	}
	if nowLine != 0 && (reset || wasLine != nowLine) {
		c.sgr(nowLine.append(params[:0], 50, ';'))
	}
	if now&^was&graphic != 0 {
		c.control(0x0e)
	} else if was&^now&graphic != 0 {
		c.control(0x0f)
	}
}

func (c *capturer) sgr(params []byte) {
	c.control(0x1b)
	c.out = append(append(append(c.out, '['), params...), 'm')
}
