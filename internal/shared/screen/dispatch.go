package screen

import "tethermux/internal/shared/vt"

const tabWidth = 8

func (s *Screen) control(b byte) {
	switch b {
	case '\r':
		s.x = 0
	case '\n', '\v', '\f':
		s.lineFeed(s.background())
	case '\t':
		s.tabForward(1)
	case '\b':
		if s.x > 0 {
			s.x--
		} else if s.y > 0 && s.lines[s.y-1].wrapped {
			s.x, s.y = s.cols-1, s.y-1
		}
	case '\a':
		s.keepBell()
		s.events.Bell = true
	case 0x0e:
		s.shift = 1
	case 0x0f:
		s.shift = 0
	}
}

func (s *Screen) escape(q *vt.Sequence) {
	switch q.Intermediate {
	case '(', ')':
		if q.Final == '0' || q.Final == 'B' {
			s.graphics[q.Intermediate-'('] = q.Final == '0'
		}
	case '#':
		if q.Final == '8' {
			s.alignmentTest()
		}
	case 0:
		s.plainEscape(q.Final)
	}
}

func (s *Screen) plainEscape(final byte) {
	switch final {
	case '7':
		s.saved = s.cursor
	case '8':
		s.restoreCursor()
	case '=', '>':
		s.modes.Keypad = final == '='
	case 'D':
		s.lineFeed(s.background())
	case 'E':
		s.x = 0
		s.lineFeed(s.background())
	case 'H':
		s.setTab(true)
	case 'M':
		s.reverseIndex()
	case 'c':
		s.resetState()
		s.clearScreen()
	}
}

func (s *Screen) csi(q *vt.Sequence) {
	switch {
	case q.Private != 0 || q.Intermediate != 0:
		s.extendedCSI(q)
		return
	case q.Final == 'm':
		s.pen.apply(q)
		return
	case q.HasColons():
		return
	}
	switch n := q.Count(0); q.Final {
	case 'H', 'f':
		s.moveToRow(n - 1)
		s.moveToColumn(q.Count(1) - 1)
	case 'A':
		s.moveUp(n)
	case 'B', 'e':
		s.moveDown(n)
	case 'C', 'a':
		s.moveToColumn(s.x + n)
	case 'D':
		s.moveToColumn(s.x - n)
	case 'E':
		s.x = 0
		s.moveDown(n)
	case 'F':
		s.x = 0
		s.moveUp(n)
	case 'G', '`':
		s.moveToColumn(n - 1)
	case 'd':
		s.moveToRow(n - 1)
	case 'I':
		s.tabForward(n)
	case 'Z':
		s.tabBack(n)
	default:
		s.editingCSI(q, n)
	}
}

func (s *Screen) editingCSI(q *vt.Sequence, n int) {
	switch q.Final {
	case 'J':
		s.eraseInDisplay(q.Param(0, 0))
	case 'K':
		s.eraseInLine(q.Param(0, 0))
	case 'X':
		s.eraseCells(s.x, s.x+n)
	case '@':
		s.insertCells(n, s.background())
	case 'P':
		s.deleteCells(n)
	case 'L':
		s.insertLines(n)
	case 'M':
		s.deleteLines(n)
	case 'S':
		for range min(n, s.bottom-s.top+1) {
			s.scrollUp(s.background())
		}
	case 'T':
		for i := 0; q.Len() <= 1 && i < min(n, s.bottom-s.top+1); i++ {
			s.pushDown(s.top, s.bottom, 1)
		}
	case 'b':
		for n = min(n, s.cols-s.x); n > 0 && s.repeated != 0; n-- {
			s.printASCII([]byte{s.repeated})
		}
	default:
		s.stateCSI(q)
	}
}

func (s *Screen) stateCSI(q *vt.Sequence) {
	switch first := q.Param(0, 0); {
	case q.Final == 'r':
		top, bottom := q.Count(0)-1, s.rows-1
		if n := q.Param(1, 0); n > 0 {
			bottom = min(n-1, bottom)
		}
		if top < bottom {
			s.top, s.bottom, s.x, s.y = top, bottom, 0, 0
		}
	case q.Final == 's' && q.Len() == 0:
		s.saved = s.cursor
	case q.Final == 'u' && q.Len() == 0:
		s.restoreCursor()
	case q.Final == 'g' && first == 0:
		s.setTab(false)
	case q.Final == 'g' && first == 3:
		s.tabs = make([]bool, s.cols)
		s.tabsTouched = true
	case (q.Final == 'h' || q.Final == 'l') && first == 4 && q.Len() == 1:
		s.modes.Insert = q.Final == 'h'
	case q.Final == 't' && (first == 22 || first == 23):
		s.stackTitle(first == 22, q.Param(1, 0))
	default:
		s.query(q)
	}
}

func (s *Screen) restoreCursor() {
	s.cursor = s.saved
	s.x, s.y = min(s.x, s.cols-1), min(s.y, s.rows-1)
}

func (s *Screen) moveToColumn(x int) { s.x = clamp(x, 0, s.cols-1) }

func (s *Screen) moveToRow(y int) {
	if s.origin {
		y = min(y+s.top, s.bottom)
	}
	s.y = min(y, s.rows-1)
}

// moveUp stops at the top of the scroll region, unless it starts above it.
func (s *Screen) moveUp(n int) {
	limit := s.top
	if s.y < s.top {
		limit = 0
	}
	s.x, s.y = min(s.x, s.cols-1), max(s.y-n, limit)
}

func (s *Screen) moveDown(n int) {
	limit := s.bottom
	if s.y > s.bottom {
		limit = s.rows - 1
	}
	s.x, s.y = min(s.x, s.cols-1), min(s.y+n, limit)
}

func (s *Screen) isTab(x int) bool {
	if s.tabs == nil {
		return x > 0 && x%tabWidth == 0
	}
	return s.tabs[x]
}

func (s *Screen) setTab(on bool) {
	if s.tabs == nil {
		tabs := make([]bool, s.cols)
		for x := range tabs {
			tabs[x] = s.isTab(x)
		}
		s.tabs = tabs
		s.tabsTouched = true
	}
	if s.x < s.cols {
		s.tabs[s.x] = on
	}
}

func (s *Screen) tabForward(n int) {
	for n > 0 && s.x < s.cols-1 {
		s.x++
		if s.isTab(s.x) {
			n--
		}
	}
}

func (s *Screen) tabBack(n int) {
	for s.x = min(s.x, s.cols-1); n > 0 && s.x > 0; {
		s.x--
		if s.isTab(s.x) {
			n--
		}
	}
}
