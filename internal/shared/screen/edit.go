package screen

import "slices"

// background is the style of what is erased or scrolled in.
func (s *Screen) background() style { return s.pen.style & backgrounds }

func (s *Screen) blank(l *line, background style) {
	l.reset()
	if background != 0 {
		l.erase(0, s.cols, background)
	}
}

// unwrapAbove ends the line above row y, whose continuation is about to go.
func (s *Screen) unwrapAbove(y int) {
	if y > 0 {
		s.lines[y-1].wrapped = false
	} else {
		s.history.unwrap()
	}
}

func (s *Screen) eraseLines(from, to int, background style) {
	if from >= to {
		return
	}
	s.unwrapAbove(from)
	for _, l := range s.lines[from:to] {
		s.blank(l, background)
	}
}

// eraseCells erases columns of the cursor's row.
func (s *Screen) eraseCells(from, to int) {
	to = min(to, s.cols)
	switch {
	case from == 0 && to == s.cols:
		s.eraseLines(s.y, s.y+1, s.background())
	case from < to:
		s.lines[s.y].erase(from, to, s.background())
	}
}

func (s *Screen) eraseInLine(how int) {
	from, to := 0, s.cols
	switch how {
	case 0:
		from = s.x
	case 1:
		to = s.x + 1
	case 2:
	default:
		return
	}
	if len(s.lines[s.y].text) > 0 || s.background() != 0 {
		s.eraseCells(from, to)
	}
}

func (s *Screen) eraseInDisplay(how int) {
	switch {
	case how == 2, how == 0 && s.x == 0 && s.y == 0:
		s.clearScreen()
	case how == 0:
		s.eraseCells(s.x, s.cols)
		s.eraseLines(s.y+1, s.rows, s.background())
	case how == 1:
		s.eraseLines(0, s.y, s.background())
		s.eraseCells(0, s.x+1)
	case how == 3:
		s.ClearHistory()
	}
}

// clearScreen blanks the grid. What was on the main screen goes into history.
func (s *Screen) clearScreen() {
	used := s.rows
	for used > 0 && s.lines[used-1].used == 0 {
		used--
	}
	if s.main == nil && used > 0 {
		for _, l := range s.lines[:used] {
			s.pushHistory(l)
		}
		s.history.scrolled = 0
	}
	s.eraseLines(0, s.rows, s.background())
}

// pushHistory adds a line to history. Like tmux, a full history drops a tenth at a time.
func (s *Screen) pushHistory(l *line) {
	h := &s.history
	if h.lines >= s.historyMax {
		h.drop(max(s.historyMax/10, 1))
	}
	h.push(l)
	h.scrolled++
	if s.historyMax == 0 {
		s.ClearHistory()
	}
}

func (s *Screen) insertCells(n int, background style) {
	n = min(n, s.cols-s.x)
	if n <= 0 {
		return
	}
	l := s.lines[s.y]
	if s.x+n < s.cols {
		l.slide(s.x, s.x+n, s.cols)
	}
	l.erase(s.x, s.x+n, background)
}

func (s *Screen) deleteCells(n int) {
	n = min(n, s.cols-s.x)
	if s.x+n < s.cols {
		s.lines[s.y].slide(s.x+n, s.x, s.cols)
	}
	s.eraseCells(s.cols-n, s.cols)
}

// rotate moves the first n lines to the end.
func rotate(lines []*line, n int) {
	if n == 1 {
		first := lines[0]
		copy(lines, lines[1:])
		lines[len(lines)-1] = first
		return
	}
	slices.Reverse(lines[:n])
	slices.Reverse(lines[n:])
	slices.Reverse(lines)
}

func (s *Screen) scrollUp(background style) {
	region := s.lines[s.top : s.bottom+1]
	if s.main == nil {
		s.pushHistory(region[0])
	} else {
		s.unwrapAbove(s.top)
		if len(region) == 2 {
			region[1].wrapped = false // as tmux does
		}
	}
	s.blank(region[0], background)
	rotate(region, 1)
}

// pushDown opens n blank lines at row y, and loses those that pass the row bottom.
func (s *Screen) pushDown(y, bottom, n int) {
	region := s.lines[y : bottom+1]
	n = min(n, len(region))
	if n < len(region) {
		s.unwrapAbove(y + n)
	}
	rotate(region, len(region)-n)
	s.eraseLines(y, y+n, s.background())
}

// editBottom is the last row that inserting or deleting lines moves.
func (s *Screen) editBottom() int {
	if s.y < s.top || s.y > s.bottom {
		return s.rows - 1
	}
	return s.bottom
}

func (s *Screen) insertLines(n int) {
	bottom := s.editBottom()
	s.pushDown(s.y, bottom, n)
	if y := bottom - n; y >= s.y && s.y >= s.top && s.y <= s.bottom {
		s.lines[y].wrapped = false // as tmux does
	}
}

func (s *Screen) deleteLines(n int) {
	end := s.editBottom() + 1
	n = min(n, end-s.y)
	s.unwrapAbove(s.y)
	rotate(s.lines[s.y:end], n)
	s.eraseLines(end-n, end, s.background())
}

func (s *Screen) lineFeed(background style) {
	if s.y == s.bottom {
		s.scrollUp(background)
	} else if s.y < s.rows-1 {
		s.y++
	}
}

func (s *Screen) reverseIndex() {
	if s.y == s.top {
		s.pushDown(s.top, s.bottom, 1)
	} else if s.y > 0 {
		s.y--
	}
}

// alignmentTest fills the screen with E.
func (s *Screen) alignmentTest() {
	text := slices.Repeat([]byte{'E'}, s.cols)
	for _, l := range s.lines {
		l.write(0, text, pen{})
	}
	s.x, s.y, s.top, s.bottom = 0, 0, 0, s.rows-1
}
