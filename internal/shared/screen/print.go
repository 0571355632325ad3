package screen

import (
	"strings"
	"unicode/utf8"
)

func (s *Screen) printASCII(text []byte) {
	p := s.pen
	if s.graphics[s.shift] {
		p.style |= graphic
	}
	if s.modes.Insert || !s.modes.Wrap {
		for _, b := range text {
			s.print(cell{kind: b, pen: p})
		}
		return
	}
	for len(text) > 0 {
		if s.x >= s.cols {
			s.wrap()
		}
		n := min(len(text), s.cols-s.x)
		s.lines[s.y].write(s.x, text[:n], p)
		s.x += n
		text = text[n:]
	}
}

func (s *Screen) printRune(r rune) {
	switch width := RuneWidth(r); {
	case width == 0 || s.joining():
		s.combine(r)
	case width == 1:
		s.print(cell{narrow, r, s.pen})
	default:
		s.print(cell{wideLeft, r, s.pen})
	}
}

func (s *Screen) print(c cell) {
	width := c.width()
	fits := s.x+width <= s.cols
	if width > s.cols || !fits && !s.modes.Wrap {
		return
	}
	if s.modes.Insert {
		s.insertCells(width, 0)
	}
	if !fits {
		s.wrap()
	}
	s.lines[s.y].put(s.x, c)
	s.x += width
	if !s.modes.Wrap {
		s.x = min(s.x, s.cols-1)
	}
}

func (s *Screen) wrap() {
	s.lines[s.y].wrapped = true
	s.lineFeed(0)
	s.x = 0
}

// previous returns the column of the character before the cursor, or -1.
func (s *Screen) previous() int {
	if s.x > 0 && at(s.lines[s.y].text, s.x-1) == wideRight {
		return s.x - 2
	}
	return s.x - 1
}

// joining reports whether the next character belongs to an emoji that is made of several.
func (s *Screen) joining() bool {
	extras := s.lines[s.y].extras
	return len(extras) > 0 && s.x > 0 &&
		strings.HasSuffix(at(extras, s.previous()).value().marks, string(zeroWidthJoiner))
}

// combine adds r to the character before the cursor.
func (s *Screen) combine(r rune) {
	x := s.previous()
	if x < 0 {
		return
	}
	l := s.lines[s.y]
	c := l.cell(x)
	e := c.extra.value()
	if len(e.marks)+utf8.RuneLen(r) <= maxMarks {
		e.marks += string(r)
	} else {
		// A joiner left at the end would swallow every character that follows.
		e.marks = strings.TrimRight(e.marks, string(zeroWidthJoiner))
	}
	c.extra = e.pointer()
	if c.kind == erased {
		c.kind = ' '
	}
	l.put(x, c)
}
