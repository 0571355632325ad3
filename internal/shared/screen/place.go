package screen

import "slices"

// Place is where a terminal stands that has been sent the output up to some point.
type Place struct {
	Mark Mark
	// Row is that of its main screen's cursor, and Scrolled is how many lines it would take back if it were made taller.
	Row, Scrolled int
	// Cols and Rows are the size that the output was drawn for.
	Cols, Rows int
}

// Place returns that of a terminal which has just been sent the bytes that reach a mark.
func (s *Screen) Place(reached Mark) Place {
	switch {
	case reached != s.history.mark: // It is scrolling through a painting of the history.
		return Place{reached, s.rows - 1, s.history.lines, s.cols, s.rows}
	case s.main != nil:
		return Place{reached, s.beforeAlt.y, s.history.scrolled, s.cols, s.rows}
	}
	return Place{reached, s.y, s.history.scrolled, s.cols, s.rows}
}

// ResizeWith is Resize together with a terminal that lags behind. That moves other lines between its grid and its
// scrollback than the screen does, so each of its places gets the mark that it has at the new size.
func (s *Screen) ResizeWith(cols, rows int, places []*Place) {
	if !slices.ContainsFunc(places, func(p *Place) bool { return p.Cols != cols || p.Rows != rows }) {
		s.Resize(cols, rows)
		return
	}
	before := s.lineMarks()
	s.Resize(cols, rows)
	after := s.lineMarks()
	moved := func(line int) int {
		line, _ = slices.BinarySearch(after, before[clamp(line, 0, len(before)-1)])
		return min(line, len(after)-1)
	}
	for _, p := range places {
		if p.Mark < before[0] { // Its lines have left the history.
			continue
		}
		// The cursor stays on its line, so the mark is found by counting rows down to that and up again.
		top, _ := slices.BinarySearch(before, p.Mark)
		cursor, oldest := moved(top+p.Row), moved(top-p.Scrolled)
		row := min(p.Row+clamp(s.rows-p.Rows, 0, p.Scrolled), s.rows-1, cursor)
		*p = Place{after[cursor-row], row, max(cursor-row-oldest, 0), s.cols, s.rows}
	}
}

// lineMarks returns the mark before each line of the history and of the main screen.
func (s *Screen) lineMarks() (marks []Mark) {
	if s.main != nil {
		s = s.mainCopy()
	}
	_, mark := s.history.after(0)
	for r := range s.history.from(0) {
		marks = append(marks, mark)
		mark += r.weight()
	}
	for _, l := range s.lines {
		marks = append(marks, mark)
		mark += weight(l.used, l.wrapped)
	}
	return marks
}
