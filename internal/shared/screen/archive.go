package screen

import (
	"slices"

	"tethermux/internal/shared/archive"
)

// Archive saves a screen, or loads one into a screen that New has just made. The agent's state is not
// a part of it. Records and packed blocks go as they are, so their encodings are a stored format too.
func (s *Screen) Archive(a *archive.Archive) {
	archive.Int(a, &s.cols, &s.rows, &s.top, &s.bottom, &s.historyMax)
	archiveLines(a, &s.lines)
	archive.Slice(a, &s.tabs, func(stop *bool) { a.Bool(stop) })
	a.Bool(&s.tabsTouched, &s.everInAlt, &s.ownTitle, &s.written)
	for _, c := range []*cursor{&s.cursor, &s.saved, &s.beforeAlt} {
		c.archive(a)
	}
	archive.Int(a, &s.repeated)
	archive.Pointer(a, &s.main, func(main *mainScreen, a *archive.Archive) {
		archive.Int(a, &main.cols)
		archiveLines(a, &main.lines)
	})
	s.history.archive(a)
	s.modes.archive(a)
	for i := range s.keys {
		archive.Int(a, &s.keys[i].flags)
		archive.Slice(a, &s.keys[i].beneath, func(flags *int) { archive.Int(a, flags) })
	}
	archive.Map(a, &s.colours, func(slot *int, spec *string) {
		archive.Int(a, slot)
		a.String(spec)
	})
	a.String(&s.title, &s.path)
	archive.Slice(a, &s.titles, a.Text)

	unfinished := s.parser.AppendPending(nil)
	a.Bytes(&unfinished)
	for a.Loading && len(unfinished) > 0 {
		_, n := s.parser.Next(unfinished)
		unfinished = unfinished[n:]
	}
}

func archiveLines(a *archive.Archive, lines *[]*line) {
	var records []byte
	count := len(*lines)
	for _, l := range *lines {
		records = appendRecord(records, l)
	}
	archive.Int(a, &count)
	a.Bytes(&records)
	if !a.Loading {
		return
	}
	*lines = newLines(min(count, maxSize))
	for _, l := range *lines {
		var r record
		r, records = firstRecord(records)
		r.decode(l)
	}
}

func (c *cursor) archive(a *archive.Archive) {
	archive.Int(a, &c.x, &c.y, &c.shift)
	a.Bool(&c.graphics[0], &c.graphics[1], &c.origin)
	archive.Int(a, &c.pen.style)
	archive.Pointer(a, &c.pen.extra, func(e *extra, a *archive.Archive) {
		archive.Int(a, &e.underline)
		a.String(&e.hyperlink, &e.marks)
	})
}

func (h *history) archive(a *archive.Archive) {
	archive.Slice(a, &h.blocks, func(b *block) {
		a.Bytes(&b.packed)
		archive.Int(a, &b.lines)
		archive.Int(a, &b.end)
		a.Bool(&b.deflated)
	})
	a.Bytes(&h.open)
	archive.Int(a, &h.openLines, &h.last, &h.dropped, &h.lines, &h.scrolled)
	archive.Int(a, &h.mark)
}

func (m *Modes) archive(a *archive.Archive) {
	a.Bool(&m.Keypad, &m.Insert)
	archive.Int(a, &m.CursorShape, &m.ModifyOtherKeys)
	// Switches go by their numbers, so that a release may know more or fewer.
	var on []int
	for _, mode := range m.switches() {
		if *mode.on && !a.Loading {
			on = append(on, mode.number)
		}
	}
	archive.Slice(a, &on, func(number *int) { archive.Int(a, number) })
	if a.Loading {
		for _, mode := range m.switches() {
			*mode.on = slices.Contains(on, mode.number)
		}
	}
}
