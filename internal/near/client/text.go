package client

import (
	"io"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/vt"
)

// TextWriter passes on only the text of far output: no control but tab and line feed, and no sequence.
type TextWriter struct {
	Out io.Writer
	// Colours also lets through the sequences that set colours and attributes.
	Colours bool

	parser   vt.Parser
	coloured bool
}

func (w *TextWriter) Write(p []byte) (int, error) {
	var text []byte
	for rest := p; len(rest) > 0; {
		kind, n := w.parser.Next(rest)
		switch final := w.parser.Final; {
		case kind == vt.Text:
			text = append(text, rest[:n]...)
		case kind == vt.Rune:
			text = append(text, fault.Text(string(w.parser.Rune))...)
		case kind == vt.Control && (final == '\n' || final == '\t'):
			text = append(text, final)
		case kind == vt.CSI && w.Colours && final == 'm' && w.parser.Private == 0 && w.parser.Intermediate == 0:
			text = append(text, w.parser.Raw()...)
			w.coloured = true
		}
		rest = rest[n:]
	}
	_, err := w.Out.Write(text)
	return len(p), err
}

// Close ends any colour, so that it does not reach what is printed next.
func (w *TextWriter) Close() error {
	if !w.coloured {
		return nil
	}
	_, err := io.WriteString(w.Out, "\x1b[m")
	return err
}
