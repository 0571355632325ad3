package screen

import (
	"bytes"
	"slices"

	"tethermux/internal/shared/vt"
)

const maxTitles = 10 // on the stack, as in xterm

func (s *Screen) osc(data []byte, terminator string) {
	switch number, rest := vt.Command(data); number {
	case 0, 2:
		if vt.IsText(rest) {
			s.setOwnTitle(string(rest))
		}
	case 7:
		if vt.IsText(rest) {
			s.path = string(rest)
		}
	case 8:
		if !vt.IsWebLink(rest) {
			rest = nil
		}
		s.pen.setHyperlink(string(rest))
	case 52:
		s.clipboardCommand(rest, terminator)
	case 133:
		if mark, _ := vt.Field(rest); string(mark) == "A" {
			s.agent.Prompt()
		}
	case 7501:
		if string(rest) == "?" {
			s.reply("\x1b]7501;?%s", terminator)
		} else {
			s.agent.Report(string(rest))
		}
	default:
		vt.Colours(number, rest, func(slot int, spec []byte) { s.colourCommand(slot, string(spec), terminator) })
	}
}

// clipboardCommand notes a write. A read finds the clipboard empty, since a program that gets no answer waits for one.
func (s *Screen) clipboardCommand(data []byte, terminator string) {
	selection, encoded := vt.Field(data)
	switch {
	case string(encoded) != "?":
		s.events.Copied = string(encoded)
	case len(bytes.Trim(selection, "cpqs01234567")) == 0:
		s.reply("\x1b]52;%s;%s", selection, terminator)
	}
}

func (s *Screen) colourCommand(slot int, spec, terminator string) {
	switch {
	case spec == "?":
		s.reply("%s", vt.AppendColour(nil, slot, s.colourOf(slot), terminator))
	case spec != "" || s.colours[slot] != "":
		if s.colours == nil {
			s.colours = map[int]string{}
		}
		s.colours[slot] = spec
	}
}

func (s *Screen) setOwnTitle(title string) {
	s.events.Title = s.events.Title || title != s.title
	s.title = title
	s.ownTitle = true
}

func (s *Screen) stackTitle(push bool, which int) {
	switch n := len(s.titles); {
	case which != 0 && which != 2: // the icon's name
	case push:
		s.titles = append(slices.Delete(s.titles, 0, max(n+1-maxTitles, 0)), s.title)
	case n > 0:
		s.setOwnTitle(s.titles[n-1])
		s.titles = s.titles[:n-1]
	}
}
