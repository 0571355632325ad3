// Package screen holds the terminal state of a pane: grid, history and modes. It does no I/O.
//
// Where terminals differ, it does what tmux 3.3a does, because programs read it back with
// capture-pane.
package screen

import (
	"slices"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/vt"
)

// maxSize bounds each side of a screen, as in tmux.
const maxSize = 10000

// Screen is one pane's terminal. It is not safe for concurrent use.
type Screen struct {
	parser vt.Parser

	cols, rows  int
	lines       []*line
	top, bottom int    // the scroll region, inclusive
	tabs        []bool // nil until a program changes them
	tabsTouched bool   // a terminal may have other stops than the default

	cursor
	saved    cursor
	repeated byte // what REP repeats, or 0

	main       *mainScreen // set while the alternate screen is showing
	beforeAlt  cursor      // saved by mode 1049
	everInAlt  bool        // beforeAlt is set
	history    history
	historyMax int

	modes   Modes
	keys    [2]keyStack    // of the main and the alternate screen
	colours map[int]string // by vt's slots; empty once reset

	title    string
	ownTitle bool // the program set it
	titles   []string
	path     string

	agent   agentstate.Tracker
	traits  Traits
	replies []byte
	events  Events
	written bool

	keepsSignals bool
	signals      []byte
}

// cursor is what is saved and restored together.
type cursor struct {
	x, y     int // x equals cols after the last column was written
	pen      pen
	graphics [2]bool // whether G0 and G1 are the line-drawing set
	shift    int     // which of them is in use
	origin   bool
}

// mainScreen is the grid behind the alternate screen, at the size it had then.
type mainScreen struct {
	cols  int
	lines []*line
}

// New returns a blank screen that keeps up to historyLimit lines of history.
func New(cols, rows, historyLimit int) *Screen {
	s := &Screen{cols: clamp(cols, 1, maxSize), rows: clamp(rows, 1, maxSize), historyMax: max(historyLimit, 0)}
	s.parser.MaxString = maxString
	s.lines = newLines(s.rows)
	s.resetState()
	return s
}

func newLines(n int) []*line {
	lines, store := make([]*line, n), make([]line, n)
	for y := range lines {
		lines[y] = &store[y]
	}
	return lines
}

func clamp[T int | Mark](n, low, high T) T { return max(low, min(n, high)) }

// Write takes a program's output.
func (s *Screen) Write(p []byte) {
	s.written = s.written || len(p) > 0
	parser := &s.parser
	for len(p) > 0 {
		kind, n := parser.Next(p)
		switch kind {
		case vt.Text:
			s.printASCII(p[:n])
			s.repeated = p[n-1]
			p = p[n:]
			continue
		case vt.None:
			p = p[n:]
			continue
		case vt.Rune:
			s.printRune(parser.Rune)
		case vt.Control:
			s.control(parser.Final)
		case vt.Escape:
			s.escape(&parser.Sequence)
		case vt.CSI:
			s.csi(&parser.Sequence)
		case vt.OSC, vt.DCS:
			s.controlString(kind)
		case vt.Name:
			if vt.IsText(parser.Data()) {
				s.events.Name = new(string(parser.Data()))
			}
		}
		p = p[n:]
		s.repeated = 0
	}
}

// Reset makes the screen ready for a new program. History and the title stay.
func (s *Screen) Reset() {
	s.parser.Reset()
	s.leaveAlternate(false)
	s.resetState()
	s.eraseLines(0, s.rows, 0)
	s.everInAlt = false
	s.repeated = 0
	s.titles = nil
	s.replies = nil
	for slot := range s.colours {
		s.colours[slot] = ""
	}
}

func (s *Screen) resetState() {
	s.cursor, s.saved = cursor{}, cursor{}
	s.top, s.bottom = 0, s.rows-1
	s.tabs = nil
	s.keys = [2]keyStack{}
	s.modes = Modes{CursorVisible: true, Wrap: true}
	s.agent.Reset()
}

// Pristine reports whether nothing was ever drawn or set, so that there is nothing to paint.
func (s *Screen) Pristine() bool { return !s.written }

// TakeReplies returns the answers to the program's queries since the last call.
func (s *Screen) TakeReplies() []byte {
	replies := s.replies
	s.replies = nil
	return replies
}

// TakeEvents returns what has happened since the last call.
func (s *Screen) TakeEvents() Events {
	events := s.events
	s.events = Events{}
	return events
}

// Agent returns the state of the program, which Write keeps up to date.
func (s *Screen) Agent() *agentstate.Tracker { return &s.agent }

// SetTraits says what later queries are answered from. If the colours change, a program that asked to be told gets a reply.
func (s *Screen) SetTraits(t Traits) {
	changed := t.Foreground != s.traits.Foreground || t.Background != s.traits.Background || t.Palette != s.traits.Palette
	s.traits = t
	if changed && s.modes.SchemeReports {
		s.reportScheme()
	}
}

// Size returns the size of the grid.
func (s *Screen) Size() (cols, rows int) { return s.cols, s.rows }

// Title returns the title that was set last, by the program or by SetTitle.
func (s *Screen) Title() string { return s.title }

// SetTitle replaces the title. It is not an event, and Paint leaves such a title to its caller.
func (s *Screen) SetTitle(title string) {
	s.title = title
	s.ownTitle = false
}

// Path returns the directory that the program reported with OSC 7 (pane_path).
func (s *Screen) Path() string { return s.path }

// Cursor returns the cursor's place, from zero. After the last column was written, x is the width.
func (s *Screen) Cursor() (x, y int) { return s.x, s.y }

// CursorCharacter returns the text under the cursor (cursor_character).
func (s *Screen) CursorCharacter() string { return string(s.lines[s.y].cell(s.x).appendText(nil)) }

// AlternateSaved returns the cursor saved on entering the alternate screen (alternate_saved_x
// and _y). Before there is one, both are the largest 32-bit number, as in tmux.
func (s *Screen) AlternateSaved() (x, y int) {
	if !s.everInAlt {
		return 1<<32 - 1, 1<<32 - 1
	}
	return s.beforeAlt.x, s.beforeAlt.y
}

// ScrollRegion returns the first and the last row that scroll.
func (s *Screen) ScrollRegion() (top, bottom int) { return s.top, s.bottom }

// Tabs returns the columns that have a tab stop (pane_tabs).
func (s *Screen) Tabs() []int {
	var stops []int
	for x := range s.cols {
		if s.isTab(x) {
			stops = append(stops, x)
		}
	}
	return stops
}

// Modes returns the switches that are in force.
func (s *Screen) Modes() Modes {
	m := s.modes
	m.AltScreen = s.main != nil
	m.Origin = s.origin
	m.KittyKeys = s.keyStack().flags
	return m
}

// HistorySize returns the number of lines in history.
func (s *Screen) HistorySize() int { return s.history.lines }

// HistoryBytes returns the memory that those lines take.
func (s *Screen) HistoryBytes() int { return s.history.bytes() }

// ClearHistory drops all history.
func (s *Screen) ClearHistory() { s.history.drop(s.history.lines) }

// Mark returns the mark of a terminal that has been sent everything so far. A resize moves lines
// between grid and history, in the terminal too, so it changes the mark.
func (s *Screen) Mark() Mark { return s.history.mark }

func (s *Screen) enterAlternate(saveCursor bool) {
	if s.main != nil {
		return
	}
	if saveCursor {
		s.beforeAlt = s.cursor
		s.everInAlt = true
	}
	s.beforeAlt.pen = s.pen
	s.main = &mainScreen{s.cols, slices.Clip(s.lines)}
	s.lines = newLines(s.rows)
	s.history.unwrap()
}

func (s *Screen) leaveAlternate(restoreCursor bool) {
	cols := s.cols
	rows := s.rows
	main := s.main
	if main != nil {
		s.Resize(main.cols, len(main.lines))
		s.lines = main.lines
		s.main = nil
		s.keys[1] = keyStack{}
	}
	if restoreCursor && s.everInAlt {
		s.x = min(s.beforeAlt.x, s.cols)
		s.y = min(s.beforeAlt.y, s.rows-1)
		s.pen = s.beforeAlt.pen
	}
	s.Resize(cols, rows)
	s.x = min(s.x, s.cols-1)
}
