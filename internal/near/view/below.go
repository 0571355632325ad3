package view

import (
	"bytes"
	"fmt"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
)

// maxDrawn bounds the output that is kept to find the screen's last line. More than that has usually filled it.
const maxDrawn = 256 << 10

// drawn is what the lead's terminal has been sent since it was last cleared for a painting. It is
// played back once, at release, so that no byte pays for a terminal emulator on its way to the screen.
type drawn struct {
	active, overflowed bool
	output             []byte
}

func (d *drawn) add(data []byte) {
	switch {
	case !d.active || d.overflowed:
	case len(d.output)+len(data) > maxDrawn:
		d.overflowed = true
		d.output = nil
	default:
		d.output = append(d.output, data...)
	}
}

// moveBelow returns what puts the cursor at the start of a line below all text.
func (d *drawn) moveBelow(size wire.Size) string {
	switch {
	case !d.active:
		return ""
	case d.overflowed || size.Cols <= 0 || size.Rows <= 0:
		return "\x1b[9999B\r\n"
	}
	s := screen.New(size.Cols, size.Rows, 0)
	s.Write(d.output)
	text := bytes.TrimRight(s.Capture(screen.CaptureOptions{End: size.Rows}), " \n")
	last := bytes.Count(text, []byte("\n"))
	switch x, y := s.Cursor(); {
	case len(text) > 0 && y < last:
		return fmt.Sprintf("\x1b[%dB\r\n", last-y)
	case len(text) > 0 && y == last:
		return "\r\n"
	case x > 0:
		return "\r"
	}
	return ""
}
