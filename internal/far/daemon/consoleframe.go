package daemon

import (
	"bytes"
	"fmt"
	"strings"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
)

// appendFrame draws a screen on a terminal of another size, where the program's own bytes would wrap and scroll
// in the wrong places. It starts at the top left, and keeps the cursor's row in sight.
func appendFrame(out []byte, s *screen.Screen, size wire.Size) []byte {
	_, rows := s.Size()
	x, y := s.Cursor()
	top := max(y+1-size.Rows, 0)
	text := s.Capture(screen.CaptureOptions{Start: top, End: min(top+size.Rows, rows) - 1, Escapes: true, TrailingSpaces: true})
	out = append(out, "\x1b[?2026h\x1b[?7l\x1b[m\x1b[H"+strings.Repeat("\x1b[2K\x1b[B", min(size.Rows, maxScroll))+"\x1b[H"...)
	out = append(out, bytes.ReplaceAll(bytes.TrimSuffix(text, []byte("\n")), []byte("\n"), []byte("\r\n"))...)
	out = fmt.Appendf(out, "\x0f\x1b[m\x1b[?7h\x1b[%d;%dH", y-top+1, x+1)

	m := s.Modes()
	modes := []struct {
		number int
		on     bool
	}{{1, m.CursorKeys}, {25, m.CursorVisible}, {1000, m.MouseStandard}, {1002, m.MouseButton}, {1003, m.MouseAll}, {1006, m.MouseSGR}, {2004, m.BracketedPaste}}
	// Turning one mouse mode off ends them all, so those that are on come last.
	for _, mode := range modes {
		if !mode.on {
			out = fmt.Appendf(out, "\x1b[?%dl", mode.number)
		}
	}
	for _, mode := range modes {
		if mode.on {
			out = fmt.Appendf(out, "\x1b[?%dh", mode.number)
		}
	}
	return append(out, "\x1b[?2026l"...)
}
