package screen

import "slices"

// Resize changes the size. The main screen and its history are reflowed; the alternate screen is
// cut, and its program redraws it.
func (s *Screen) Resize(cols, rows int) {
	cols, rows = clamp(cols, 1, maxSize), clamp(rows, 1, maxSize)
	if rows != s.rows {
		if rows < s.rows {
			s.shorten(rows)
		} else {
			s.lengthen(rows)
		}
		s.rows, s.top, s.bottom = rows, 0, rows-1
	}
	if cols == s.cols {
		return
	}
	s.cols = cols
	s.tabs = nil
	if s.main == nil {
		s.reflow()
	}
	for _, l := range s.lines {
		l.truncate(cols)
	}
	s.x = min(s.x, cols)
}

// shorten takes rows from below the cursor first, and then from the top.
func (s *Screen) shorten(rows int) {
	keep := max(rows, s.y+1)
	if keep < s.rows {
		s.unwrapAbove(keep)
	}
	gone := keep - rows
	if s.main == nil {
		for _, l := range s.lines[:gone] {
			s.history.push(l)
		}
		s.history.scrolled += gone
	}
	s.lines, s.y = slices.Clone(s.lines[gone:keep]), s.y-gone
}

// lengthen brings back lines that scrolled off, and then adds blank ones below.
func (s *Screen) lengthen(rows int) {
	added := newLines(rows - s.rows)
	back := 0
	if s.main == nil {
		back = min(len(added), s.history.scrolled)
	}
	for _, l := range slices.Backward(added[:back]) {
		s.history.pop(l)
		l.truncate(s.cols)
	}
	s.history.scrolled -= back
	s.lines, s.y = slices.Concat(added[:back], s.lines, added[back:]), s.y+back
}

// reflow breaks history and grid into lines of the new width. The last of them are the new grid.
func (s *Screen) reflow() {
	old := s.history
	_, start := old.after(0)
	f := flow{cols: s.cols, out: history{mark: start, scrolled: old.scrolled}}
	var l line
	for r := range old.from(0) {
		if !f.open && !r.wrapped() && r.used() <= f.cols {
			f.out.pushRecord(r)
			f.source++
			continue
		}
		r.decode(&l)
		f.add(&l, -1)
	}
	for y, l := range s.lines {
		if y == s.y {
			f.add(l, s.x)
		} else {
			f.add(l, -1)
		}
	}
	if f.open {
		f.finish(true)
	}
	for f.out.lines < s.rows {
		f.finish(false)
	}
	for _, l := range slices.Backward(s.lines) {
		f.out.pop(l)
	}
	s.history = f.out
	s.history.scrolled = min(s.history.scrolled, s.history.lines)
	s.x, s.y = f.x, f.y-s.history.lines
	if s.y < 0 {
		s.x, s.y = 0, 0
	}
}

// flow reflows lines into a history of another width.
type flow struct {
	cols   int
	out    history
	row    line // being filled
	open   bool // the last line reflowed runs on
	source int  // lines reflowed

	x, y  int  // the cursor, among the lines of out
	atEnd bool // it goes to the end of the text that is being reflowed
}

// add reflows one line. If the cursor is in it, cursor is its column, and otherwise -1.
func (f *flow) add(l *line, cursor int) {
	if f.open && l.used == 0 && !l.wrapped {
		f.finish(true) // a blank line stays one
		f.open = false
	}
	f.atEnd = f.atEnd || cursor >= l.used
	if !f.open && !l.wrapped && l.used <= f.cols {
		if cursor >= 0 {
			f.x, f.y = min(cursor, l.used), f.out.lines
		}
		f.out.push(l)
		f.source++
		f.atEnd = false
		return
	}
	before := f.out.lines
	joined := f.open
	for x := range l.used {
		c := l.cell(x)
		if c.width() > f.cols {
			c = cell{}
		}
		if c.kind != wideRight {
			if f.row.used+c.width() > f.cols {
				f.finish(true)
			}
			f.row.put(f.row.used, c)
		}
		if x == cursor {
			f.x, f.y = f.row.used-c.width(), f.out.lines
		}
	}
	f.trackScrolled(f.out.lines-before, joined)
	f.source++
	f.open = l.wrapped
	if !f.open {
		f.finish(false)
	}
}

// trackScrolled keeps the count of lines that can come back in step with splits and joins.
func (f *flow) trackScrolled(breaks int, joined bool) {
	if joined {
		breaks--
	}
	if breaks > 0 && f.source <= f.out.scrolled || breaks < 0 && f.out.lines < f.out.scrolled {
		f.out.scrolled += breaks
	}
}

func (f *flow) finish(wrapped bool) {
	if f.atEnd {
		f.x = f.row.used
		f.y = f.out.lines
		f.atEnd = wrapped
	}
	f.row.wrapped = wrapped
	f.out.push(&f.row)
	f.row.reset()
}
