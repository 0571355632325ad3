// Package screen holds the terminal state of a pane.
package screen

// ResetModes returns a real terminal from any mode that a program may have set.
const ResetModes = "\x1b[m\x1b[?25h"

// Clear homes and blanks the visible screen without touching scrollback.
const Clear = "\x1b[H\x1b[2K\x1b[B\x1b[J\x1b[H"

// Screen is one pane's terminal. So far it keeps only its size and title.
type Screen struct {
	cols, rows int
	title      string
}

func New(cols, rows, historyLimit int) *Screen                            { return &Screen{cols: cols, rows: rows} }
func (s *Screen) Write(p []byte)                                          {}
func (s *Screen) TakeReplies() []byte                                     { return nil }
func (s *Screen) TakeEvents() Events                                      { return Events{} }
func (s *Screen) SetTraits(Traits)                                        {}
func (s *Screen) Resize(cols, rows int)                                   { s.cols, s.rows = cols, rows }
func (s *Screen) Size() (cols, rows int)                                  { return s.cols, s.rows }
func (s *Screen) Title() string                                           { return s.title }
func (s *Screen) SetTitle(t string)                                       { s.title = t }
func (s *Screen) Cursor() (x, y int)                                      { return 0, 0 }
func (s *Screen) ScrollRegion() (top, bottom int)                         { return 0, s.rows - 1 }
func (s *Screen) HistorySize() int                                        { return 0 }
func (s *Screen) HistoryBytes() int                                       { return 0 }
func (s *Screen) SetHistoryLimit(int)                                     {}
func (s *Screen) ClearHistory()                                           {}
func (s *Screen) Reset()                                                  {}
func (s *Screen) Modes() Modes                                            { return Modes{} }
func (s *Screen) Capture(CaptureOptions) []byte                           { return nil }
func (s *Screen) Mark() Mark                                              { return 0 }
func (s *Screen) Paint(since Mark, emit func(chunk []byte, reached Mark)) {}

// Tabs returns the columns that have a tab stop (pane_tabs).
func (s *Screen) Tabs() []int { return nil }

// CursorCharacter returns the text under the cursor (cursor_character).
func (s *Screen) CursorCharacter() string { return " " }

// AlternateSaved returns the cursor saved on entering the alternate screen (alternate_saved_x and _y).
func (s *Screen) AlternateSaved() (x, y int) { return 0, 0 }

// Path returns the directory that the program reported with OSC 7 (pane_path).
func (s *Screen) Path() string { return "" }

// Pristine reports whether nothing was ever drawn or set.
func (s *Screen) Pristine() bool { return false }
