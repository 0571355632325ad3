package predict

import (
	"slices"

	"tethermux/internal/shared/screen"
)

// erase puts back what the guesses cover. The mirror has not changed since they were drawn.
func (p *Predictor) erase(dst []byte) []byte {
	drawn := p.drawn
	if drawn == nil {
		return dst
	}
	p.drawn = nil
	covered := p.seen.cells[drawn.Column:][:len(drawn.Cells)]
	return p.mirror.AppendOverlay(dst, drawn.Cursor, screen.Overlay{Column: drawn.Column, Cells: covered, Cursor: p.seen.x})
}

func (p *Predictor) draw(dst []byte) []byte {
	if p.trusted == nil || len(p.keys) == 0 || !p.trusted.continuesAs(p.seen) || !p.mirror.CanOverlay() {
		return dst
	}
	p.drawn = p.trusted.guess(p.keys, !p.mirror.Modes().CursorVisible)
	if p.drawn == nil {
		return dst
	}
	return p.mirror.AppendOverlay(dst, p.seen.x, *p.drawn)
}

// guess returns how the line will look after as many of the keys as can be guessed, or nil if no different.
// It stays clear of the last column, where programs and terminals each wrap in their own way.
func (t *trustedLine) guess(keys []key, cursorHidden bool) *screen.Overlay {
	if t.cells[t.x].Rune() == 0 {
		return nil
	}
	carried := t.carried(cursorHidden)
	limit := len(t.cells) - 2 - len(carried)
	if t.x > limit {
		return nil
	}
	row := slices.Clone(t.cells[:t.x])
	from := t.x
	for _, k := range keys {
		if k.r == backspace && len(row) > t.start {
			row = withoutLast(row)
			from = min(from, len(row))
		} else if k.r > 0 && len(row)+screen.RuneWidth(k.r) <= limit {
			row = t.look.AppendLike(row, k.r)
		} else {
			break
		}
	}
	cursor := len(row)
	row = append(row, carried...)
	// Erased cells take the place of what has moved left, and of half a wide character.
	for len(row) < t.x+len(carried) || t.cells[len(row)].Rune() == 0 {
		row = append(row, screen.Cell{})
		if len(row) == len(t.cells) {
			return nil
		}
	}
	if cursor == t.x && from == t.x {
		return nil
	}
	return &screen.Overlay{Column: from, Cells: row[from:], Cursor: cursor}
}

// carried returns the cells that move with the cursor: text that it pushes along, or a cursor that the program draws itself.
func (t *trustedLine) carried(cursorHidden bool) []screen.Cell {
	if after := t.after(); t.inserts && len(after) > 0 {
		return after
	}
	if under := t.cells[t.x]; cursorHidden && under.Reversed() {
		return under.AppendLike(nil, ' ')
	}
	return nil
}

func withoutLast(row []screen.Cell) []screen.Cell {
	if last := len(row) - 1; last > 0 && row[last].Rune() == 0 {
		return row[:last-1]
	}
	return row[:len(row)-1]
}
