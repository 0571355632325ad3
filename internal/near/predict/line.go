package predict

import (
	"slices"

	"tethermux/internal/shared/screen"
)

// line is the cursor's row at one moment.
type line struct {
	cells []screen.Cell
	x, y  int
}

func readLine(s *screen.Screen) line {
	x, y := s.Cursor()
	return line{cells: s.AppendCursorRow(nil), x: x, y: y}
}

// before returns the characters left of the cursor.
func (l line) before() []rune { return text(l.cells[:l.x]) }

// after returns the cells from the cursor up to the first two spaces, beyond which a right-hand prompt or a border may stand.
func (l line) after() []screen.Cell {
	rest := l.cells[l.x:]
	for i, c := range rest {
		if c.Rune() == ' ' && (i+1 == len(rest) || rest[i+1].Rune() == ' ') {
			return rest[:i]
		}
	}
	return rest
}

// continuesAs reports whether the cursor is behind the same text in next.
func (l line) continuesAs(next line) bool { return next.endsIn(l.before(), l.y) }

// endsIn reports whether want, which was on row y, is what stands before the cursor. Text may move to
// another row, but one blank row cannot be told from the next.
func (l line) endsIn(want []rune, y int) bool {
	hasText := slices.ContainsFunc(want, func(r rune) bool { return r != ' ' })
	return (l.y == y || hasText) && slices.Equal(l.before(), want)
}

// added returns the characters that next has gained at the cursor, if nothing else before it has changed.
func (l line) added(next line) []rune {
	if l.cells == nil || next.y != l.y || next.x <= l.x || !slices.Equal(text(next.cells[:l.x]), l.before()) {
		return nil
	}
	return text(next.cells[l.x:next.x])
}

// last returns the character before the cursor, of which there must be one.
func (l line) last() screen.Cell { return l.cells[l.x-1] }

func text(cells []screen.Cell) []rune {
	runes := make([]rune, 0, len(cells))
	for _, c := range cells {
		if r := c.Rune(); r != 0 {
			runes = append(runes, r)
		}
	}
	return runes
}
