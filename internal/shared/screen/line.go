package screen

import (
	"slices"
	"unicode/utf8"
)

// What a byte of line.text says about its cell, unless it is printable ASCII.
const (
	erased    = iota // nothing was written, or it was erased
	narrow           // the character is in line.runes
	wideLeft         // likewise, and it covers the next cell too
	wideRight        // the cell that is covered
)

// maxMarks bounds the bytes that combine with one character; the longest emoji needs 31.
const maxMarks = 32

// line is a row of cells, kept as parallel slices so that plain text costs a byte a cell and is
// moved by copy. Each slice stops where the rest would be zero; none is longer than text.
type line struct {
	text   []byte
	runes  []rune
	styles []style
	extras []*extra

	used    int  // the columns that were written to: what is captured and reflowed
	wrapped bool // the text runs on in the next line
}

// extra is what few cells have. It is shared between cells, and never changed.
type extra struct {
	underline colour
	hyperlink string // "parameters;URI"
	marks     string // what combines with the character
}

func (e *extra) value() extra {
	if e == nil {
		return extra{}
	}
	return *e
}

func (e extra) pointer() *extra {
	if e == (extra{}) {
		return nil
	}
	shared := e
	return &shared
}

// pen is how a cell looks.
type pen struct {
	style style
	extra *extra
}

type cell struct {
	kind byte
	r    rune
	pen
}

func at[T any](s []T, x int) (v T) {
	if x < len(s) {
		v = s[x]
	}
	return v
}

// extend returns s with at least n elements, of which the new ones are zero.
func extend[T any](s []T, n int) []T {
	if n <= len(s) {
		return s
	}
	return append(s, make([]T, n-len(s))...)
}

// fill sets the elements from one index up to another.
func fill[T comparable](s []T, from, to int, v T) []T {
	var zero T
	switch {
	case v == zero && to >= len(s):
		return s[:min(from, len(s))]
	case v == zero:
		clear(s[from:to])
		return s
	case to > len(s):
		s = extend(s, from)
		s = slices.Grow(s, to-len(s))[:to]
	}
	for i := range s[from:to] {
		s[from+i] = v
	}
	return s
}

// shift moves the elements from one index on to another, within limit. What it uncovers is zero.
func shift[T any](s []T, from, to, limit int) []T {
	if from >= len(s) {
		return s[:min(to, len(s))]
	}
	end := min(len(s)+to-from, limit)
	s = extend(s, end)
	copy(s[to:end], s[from:])
	if to > from {
		clear(s[from:to])
	}
	return s[:end]
}

func (l *line) cell(x int) cell {
	return cell{at(l.text, x), at(l.runes, x), l.pen(x)}
}

func (l *line) pen(x int) pen { return pen{at(l.styles, x), at(l.extras, x)} }

// reset empties the line and keeps its memory.
func (l *line) reset() {
	l.text = l.text[:0]
	l.runes = l.runes[:0]
	l.styles = l.styles[:0]
	l.used = 0
	l.wrapped = false
	if l.extras != nil {
		l.extras = nil
	}
}

func (l *line) setPen(from, to int, p pen) {
	if p.style != 0 || from < len(l.styles) {
		l.styles = fill(l.styles, from, to, p.style)
	}
	if p.extra != nil || from < len(l.extras) {
		l.extras = fill(l.extras, from, to, p.extra)
	}
}

// separate erases the wide character, if any, that lies across the left edge of column x.
func (l *line) separate(x int) {
	if x < len(l.text) && l.text[x] == wideRight {
		l.eraseWide(x - 1)
	}
}

func (l *line) eraseWide(x int) {
	l.text[x], l.text[x+1] = erased, erased
	l.setPen(x, x+2, pen{})
}

// write puts printable ASCII at column x.
func (l *line) write(x int, text []byte, p pen) {
	end := x + len(text)
	if len(l.runes) > 0 {
		l.separate(x)
		l.separate(end)
	}
	if end <= len(l.text) {
		copy(l.text[x:], text)
	} else {
		l.text = append(extend(l.text, x)[:x], text...)
	}
	l.setPen(x, end, p)
	l.used = max(l.used, end)
}

// put sets the cell at column x, and the next one too for a wide character.
func (l *line) put(x int, c cell) {
	end := x + c.width()
	l.separate(x)
	l.separate(end)
	l.text = extend(l.text, end)
	l.text[end-1] = wideRight
	l.text[x] = c.kind
	if c.kind == narrow || c.kind == wideLeft {
		l.runes = extend(l.runes, x+1)
		l.runes[x] = c.r
	}
	l.setPen(x, end, c.pen)
	l.used = max(l.used, end)
}

// erase blanks columns, which keep the given background.
func (l *line) erase(from, to int, background style) {
	l.separate(from)
	l.separate(to)
	if background != 0 {
		l.text = extend(l.text, to)
	}
	if from < len(l.text) {
		clear(l.text[from:min(to, len(l.text))])
		l.setPen(from, to, pen{style: background})
	}
}

// slide moves the cells from one column on to another. Those that pass cols are lost.
func (l *line) slide(from, to, cols int) {
	l.separate(from)
	l.separate(min(to, from))
	l.separate(cols - max(to-from, 0))
	l.text = extend(shift(l.text, from, to, cols), cols)
	l.runes = shift(l.runes, from, to, cols)
	l.styles = shift(l.styles, from, to, cols)
	l.extras = shift(l.extras, from, to, cols)
	l.used = max(l.used, cols-max(from-to, 0))
}

// truncate drops the cells from column cols on.
func (l *line) truncate(cols int) {
	l.separate(cols)
	l.text = l.text[:min(cols, len(l.text))]
	l.runes = l.runes[:min(cols, len(l.runes))]
	l.styles = l.styles[:min(cols, len(l.styles))]
	l.extras = l.extras[:min(cols, len(l.extras))]
	l.used = min(cols, l.used)
}

// plain reports whether every cell is ASCII or erased, with the default look.
func (l *line) plain() bool { return len(l.runes)|len(l.styles)|len(l.extras) == 0 }

func (c cell) width() int {
	if c.kind == wideLeft {
		return 2
	}
	return 1
}

func (c cell) appendText(dst []byte) []byte {
	switch c.kind {
	case wideRight:
		return dst
	case erased:
		dst = append(dst, ' ')
	case narrow, wideLeft:
		dst = utf8.AppendRune(dst, c.r)
	default:
		dst = append(dst, c.kind)
	}
	if c.extra != nil {
		dst = append(dst, c.extra.marks...)
	}
	return dst
}
