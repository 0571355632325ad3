package screen

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"tethermux/internal/shared/vt"
)

const (
	resetKeys      = "\x1b[<99u\x1b[=0u" // each screen has a stack of its own
	closeHyperlink = "\x1b]8;;\x1b\\"
)

// ResetModes returns a real terminal from any mode that a program may have set. It leaves the
// cursor where it is, so origin mode, which cannot be left in place, loses its effect here and
// is switched off by Clear. Colours, tab stops and wheel scrolling on the alternate screen
// (1007) stay, for they may be the user's own settings.
const ResetModes = resetKeys + "\x1b[?1047l" + resetKeys + "\x1b[>4m" +
	"\x1b7\x1b[r\x1b8\x1b[m\x1b(B\x1b)B\x0f\x1b>\x1b[4l" + closeHyperlink +
	"\x1b[?1;5;12;1000;1002;1003;1004;1005;1006;1016;2004;2026;2031l\x1b[?7;25h\x1b[0 q"

// Clear homes and blanks the visible screen without touching scrollback.
const Clear = "\x1b[?6l\x1b[H\x1b[2K\x1b[B\x1b[J\x1b[H"

// maxChunk is the most that Paint emits at a time.
const maxChunk = 32 << 10

// Paint emits what brings a terminal of the screen's size, in any state, to the screen's state:
// the history after since goes into its scrollback, and then come the grid, the cursor and the
// modes. It ends with whatever sequence is unfinished, so that later output can follow.
//
// Each chunk comes with the mark of a terminal that has got that far, and is valid only during the
// call, which must not use the Screen.
func (s *Screen) Paint(since Mark, emit func(chunk []byte, reached Mark)) {
	s.PaintPart(&Parts{}, since, math.MaxInt, emit)
}

// Parts is how far one terminal has come in a painting that is sent in parts. The zero value is its start.
//
// Between parts the terminal shows the present grid on its alternate screen, and its main screen has nothing but
// history, which the next part continues at the cursor. So no resize can move a row of that grid into its scrollback.
type Parts struct {
	begun bool
	// written is the mark after the last line of history that was written, which need not have scrolled off yet.
	written Mark
}

// Begun reports whether the next part continues one, so that nothing else may be drawn on the main screen before it.
func (p Parts) Begun() bool { return p.begun }

// PaintPart is Paint with about budget bytes of history at most. It reports whether that was all.
// If not, the terminal shows the screen, but needs the rest painted before any output can follow.
func (s *Screen) PaintPart(parts *Parts, since Mark, budget int, emit func(chunk []byte, reached Mark)) (whole bool) {
	return s.paint(painter{emit: emit}, parts, since, budget)
}

// PaintGrid is Paint for a terminal that has all of the history. It scrolls nothing, so it repeats no line
// in a terminal that has become shorter than the screen meanwhile.
func (s *Screen) PaintGrid(emit func(chunk []byte, reached Mark)) {
	s.paint(painter{emit: emit, inPlace: true}, &Parts{}, s.history.mark, math.MaxInt)
}

func (s *Screen) paint(p painter, parts *Parts, since Mark, budget int) (whole bool) {
	p.cols, p.rows, p.reached, p.continues = s.cols, s.rows, min(since, s.history.mark), parts.begun
	if parts.begun {
		since = parts.written
		p.put("\x1b[?6l" + resetKeys + "\x1b[?1049l" + ResetModes + "\x1b[?25l")
	} else {
		p.put(ResetModes + "\x1b[?25l" + Clear)
	}
	main := s
	if s.main != nil {
		main = s.mainCopy()
	}
	// A terminal that is up to date has resized the main screen itself, and lacks none of its lines.
	whole = true
	if !p.inPlace && (since == 0 || since < s.history.mark) {
		since, whole = p.history(&main.history, since, s.history.mark, budget)
	}
	*parts = Parts{begun: !whole, written: since}
	if !whole {
		p.endLine()
		p.alternateGrid(s.lines)
		s.paintState(&p)
		p.flush()
		return false
	}
	p.grid(main.lines)
	if s.main != nil {
		p.keys(s.keys[0])
		p.move(main.x, main.y)
		p.use(s.beforeAlt.pen)
		p.alternateGrid(s.lines)
	}
	p.reached = s.history.mark
	s.paintState(&p)
	p.flush()
	for pending := range slices.Chunk(s.parser.AppendPending(nil), maxChunk) {
		p.emit(pending, p.reached)
	}
	return true
}

// mainCopy returns a copy of the main screen as it will be when the alternate screen is left.
func (s *Screen) mainCopy() *Screen {
	main := New(s.main.cols, len(s.main.lines), s.historyMax)
	main.history = s.history.clone()
	for y, l := range s.main.lines {
		record(appendRecord(nil, l)).decode(main.lines[y])
	}
	main.y = main.rows - 1
	if s.everInAlt {
		main.x, main.y = min(s.beforeAlt.x, main.cols), min(s.beforeAlt.y, main.y)
	}
	main.Resize(s.cols, s.rows)
	return main
}

func (s *Screen) paintState(p *painter) {
	if s.tabsTouched {
		p.put("\x1b[3g")
		for _, x := range s.Tabs() {
			p.printf("\x1b[%dG\x1bH", x+1)
		}
	}
	for _, slot := range slices.Sorted(maps.Keys(s.colours)) {
		p.put(string(vt.AppendColour(nil, slot, s.colours[slot], "\x1b\\")))
	}
	if s.ownTitle && vt.IsText([]byte(s.title)) {
		p.put("\x1b]2;" + s.title + "\x1b\\")
	}
	p.keys(*s.keyStack())

	// Without a region, origin mode can reach every row.
	p.origin(s.saved.origin)
	p.move(s.saved.x, s.saved.y)
	p.drawingState(s.saved)
	p.put("\x1b7")
	p.drawingState(cursor{})
	s.paintCursor(p)
	p.drawingState(s.cursor)
	p.modes(s.modes)
}

// paintCursor sets the scroll region and origin mode, which both move the cursor, and places it.
func (s *Screen) paintCursor(p *painter) {
	p.origin(s.origin)
	if s.top > 0 || s.bottom < s.rows-1 {
		p.printf("\x1b[%d;%dr", s.top+1, s.bottom+1)
	}
	x, y := min(s.x, s.cols-1), s.y
	l := s.lines[s.y]
	if s.x == s.cols && at(l.text, x) == wideRight {
		x--
	}
	switch {
	case !s.origin:
		p.move(x, y)
	case y >= s.top:
		p.move(x, y-s.top)
	default:
		// Setting the region left the cursor above it, where only relative moves keep it.
		p.printf("\x1b[%dG", x+1)
		if y > 0 {
			p.printf("\x1b[%dB", y)
		}
	}
	if s.x == s.cols {
		p.cell(l.cell(x)) // only writing the last column makes the next character wrap
	}
}

// painter writes lines one below the other, and cuts its output into chunks between sequences.
type painter struct {
	emit       func([]byte, Mark)
	out        []byte
	emitted    int
	cols, rows int

	marks     []Mark // after each line of history
	written   int    // lines
	inPlace   bool   // no line may scroll
	continues bool   // an earlier part has written history above the cursor
	reached   Mark

	pen      pen
	started  bool // there is a line above
	wrapping bool // it runs on, and the cursor is at its end
	gap      cell // its last cell, if that is still to be written
	x        int
}

// flushIfFull makes sure that a hyperlink, a title or a cell fits in the chunk.
func (p *painter) flushIfFull() {
	if len(p.out) > maxChunk-vt.MaxText-512 {
		p.flush()
	}
}

func (p *painter) flush() {
	p.emit(p.out, p.reached)
	p.emitted += len(p.out)
	p.out = p.out[:0]
}

func (p *painter) put(sequence string) {
	p.flushIfFull()
	p.out = append(p.out, sequence...)
}

func (p *painter) printf(format string, args ...any) {
	p.flushIfFull()
	p.out = fmt.Appendf(p.out, format, args...)
}

func (p *painter) move(x, y int) {
	p.printf("\x1b[%d;%dH", min(y, p.rows-1)+1, min(x, p.cols-1)+1)
}

func (p *painter) origin(on bool) {
	if on {
		p.put("\x1b[?6h")
	} else {
		p.put("\x1b[?6l")
	}
}

func (p *painter) use(next pen) {
	if next == p.pen {
		return
	}
	p.flushIfFull()
	was, now := p.pen.extra.value(), next.extra.value()
	changed := p.pen.style ^ next.style
	if changed&^graphic != 0 || was.underline != now.underline {
		p.out = append(next.appendRendition(append(p.out, "\x1b["...)), 'm')
	}
	if changed&graphic != 0 {
		p.out = append(p.out, 0x1b, '(', charset(next.style&graphic != 0))
	}
	if now.hyperlink == "" && was.hyperlink != "" {
		p.out = append(p.out, closeHyperlink...)
	} else if now.hyperlink != was.hyperlink {
		p.out = append(append(append(p.out, "\x1b]8;"...), now.hyperlink...), "\x1b\\"...)
	}
	p.pen = next
}

func charset(graphics bool) byte {
	if graphics {
		return '0'
	}
	return 'B'
}

func (p *painter) drawingState(c cursor) {
	p.use(c.pen)
	p.printf("\x1b(%c\x1b)%c%c", charset(c.graphics[0]), charset(c.graphics[1]), 0x0f-c.shift)
}

func (p *painter) keys(k keyStack) {
	for i, flags := range append(slices.Clone(k.beneath), k.flags) {
		if i > 0 {
			p.printf("\x1b[>%du", flags)
		} else if flags != 0 {
			p.printf("\x1b[=%du", flags)
		}
	}
}

// modes sets what differs from the state after ResetModes with the cursor hidden.
func (p *painter) modes(m Modes) {
	if m.CursorShape != 0 {
		p.printf("\x1b[%d q", m.CursorShape)
	}
	if m.ModifyOtherKeys != 0 {
		p.printf("\x1b[>4;%dm", m.ModifyOtherKeys)
	}
	if m.Keypad {
		p.put("\x1b=")
	}
	if m.Insert {
		p.put("\x1b[4h")
	}
	if !m.Wrap {
		p.put("\x1b[?7l")
	}
	for _, mode := range m.switches() {
		if *mode.on && mode.on != &m.Wrap {
			p.printf("\x1b[?%dh", mode.number)
		}
	}
}
