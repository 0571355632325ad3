package pane

import (
	"bytes"
	"io"
	"math"
	"time"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/vt"
)

const (
	// maxSearchedLine is the length at which a line of output is searched as it is.
	maxSearchedLine = 64 << 10
	// searchPause keeps a busy pane from being captured without end.
	searchPause = 10 * time.Millisecond
)

// Search implements agents.Terminal. The output is read as well as the screen, since text can scroll past between two looks.
func (c Control) Search(matches func(text []byte, isPart bool) bool) (found <-chan struct{}, finish func()) {
	output := newTap(c.t, true)
	matched := make(chan struct{})
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer output.Close()
		if matches(c.text(math.MinInt), false) || c.searchOutput(matches, output) {
			close(matched)
		}
	}()
	return matched, func() {
		output.Close()
		<-finished
	}
}

// text returns the pane's lines from this row on. They keep the blanks that were printed at their ends, as after "Password:".
func (c Control) text(start int) (text []byte) {
	c.Inspect(func(s *screen.Screen) {
		text = s.Capture(screen.CaptureOptions{Start: start, End: math.MaxInt, Join: true})
	})
	return append(bytes.TrimRight(text, "\n"), '\n')
}

func (c Control) searchOutput(matches func(text []byte, isPart bool) bool, output io.Reader) bool {
	var lines lineReader
	buf := make([]byte, link.MaxChunk)
	for {
		n, err := output.Read(buf)
		if whole := lines.add(buf[:n]); len(whole) > 0 && matches(whole, true) {
			return true
		}
		if n == len(buf) {
			continue
		}
		if matches(c.text(0), false) {
			return true
		}
		if err != nil {
			return false
		}
		time.Sleep(searchPause)
	}
}

// lineReader turns output into lines of plain text.
type lineReader struct {
	parser vt.Parser
	line   []byte
}

// add returns the lines that output completes, with line feeds between them. Moving the cursor ends a line too.
func (r *lineReader) add(output []byte) (lines []byte) {
	for len(output) > 0 {
		kind, n := r.parser.Next(output)
		ends := false
		switch final := r.parser.Final; kind {
		case vt.Text:
			r.line = append(r.line, output[:n]...)
		case vt.Rune:
			r.line = append(r.line, r.parser.Raw()...)
		case vt.Control:
			ends = final != '\t'
			if !ends {
				r.line = append(r.line, final)
			}
		case vt.CSI:
			ends = final != 'm' && final != 'K'
		default:
		}
		if len(r.line) > 0 && (ends || len(r.line) > maxSearchedLine) {
			lines = append(append(lines, r.line...), '\n')
			r.line = r.line[:0]
		}
		output = output[n:]
	}
	return bytes.TrimSuffix(lines, []byte{'\n'})
}

// Text returns the last lines of the history and the screen, or for 0 the screen. Wrapped lines are
// joined, and blank ones at the end are left out. With ansi it has the colours.
func (t *Terminal) Text(lines int, ansi bool) []byte {
	options := screen.CaptureOptions{End: math.MaxInt, Join: true, Escapes: ansi}
	var text []byte
	t.Inspect(func(s *screen.Screen) {
		// How many rows the lines take is not known, and a long history must not be read for a few of them.
		for rows := min(lines, s.HistorySize()); ; rows *= 4 {
			options.Start = -rows
			text = s.Capture(options)
			if lines == 0 || rows >= s.HistorySize() || bytes.Count(bytes.TrimRight(text, " \n"), []byte{'\n'}) >= lines {
				return
			}
		}
	})
	return LastLines(text, lines)
}

// LastLines returns the last n lines of a capture, or all for 0, without blanks at their ends.
func LastLines(text []byte, n int) []byte {
	text = bytes.TrimRight(text, " \n")
	if len(text) == 0 {
		return nil
	}
	lines := bytes.Split(text, []byte{'\n'})
	if n > 0 {
		lines = lines[max(len(lines)-n, 0):]
	}
	var kept []byte
	for _, line := range lines {
		kept = append(append(kept, bytes.TrimRight(line, " ")...), '\n')
	}
	return kept
}
