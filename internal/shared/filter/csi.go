package filter

import (
	"slices"
	"strconv"

	"tethermux/internal/shared/vt"
)

// maxStack bounds how many pushes Cleanup will undo; no terminal keeps more.
const maxStack = 99

// csi decides on a control sequence that does not start with '?'.
func (f *Filter) csi(s *vt.Sequence) bool {
	c := &f.changed
	switch {
	case s.Final == 'm' && s.Private == 0 && s.Intermediate == 0:
		c.rendition(s)
		return true
	case s.HasColons():
		return false
	case s.Intermediate != 0:
		if s.Intermediate != ' ' || s.Final != 'q' || s.Private != 0 || s.Param(0, 0) > 6 {
			return false
		}
		c.cursorShape = s.Param(0, 0) != 0
		return true
	case s.Private != 0:
		return c.keyProtocol(s)
	}
	switch s.Final {
	case '@', 'A', 'B', 'C', 'D', 'E', 'F', 'G', 'H', 'I', 'J', 'K', 'L', 'M', 'P', 'S', 'X', 'Z',
		'`', 'a', 'b', 'd', 'e', 'f':
	case 'T':
		return s.Len() <= 1 // with more it starts xterm's highlight tracking, which reports
	case 'g':
		c.tabs = true
	case 'h', 'l':
		if s.Len() != 1 || s.Param(0, 0) != 4 {
			return false
		}
		c.insert = s.Final == 'h'
	case 'r':
		c.region = s.Count(0) > 1 || s.Param(1, 0) > 0
	case 's':
		if s.Len() > 0 {
			return false
		}
		c.saved = c.drawing
	case 'u':
		if s.Len() > 0 {
			return false
		}
		c.restore(c.saved)
	case 't':
		return c.titleStack(s)
	default:
		return false
	}
	return true
}

// titleStack lets a program save the title and restore what it saved. The other window
// operations move the window or report on it.
func (c *changes) titleStack(s *vt.Sequence) bool {
	switch {
	case s.Param(1, 0) > 2 || s.Param(2, 0) != 0 || s.Len() > 3:
		return false
	case s.Param(0, 0) == 22 && c.titles < maxStack:
		c.titles++
	case s.Param(0, 0) == 23 && c.titles > 0:
		c.titles--
	default:
		return false
	}
	return true
}

// keyProtocol decides on xterm's modifyOtherKeys and on kitty's keyboard flags.
func (c *changes) keyProtocol(s *vt.Sequence) bool {
	keys := c.keys()
	switch [2]byte{s.Private, s.Final} {
	case [2]byte{'>', 'm'}, [2]byte{'>', 'n'}:
		if s.Param(0, 0) != 4 || s.Param(1, 0) > 2 {
			return false
		}
		c.otherKeys = s.Final == 'm' && s.Param(1, 0) != 0
	case [2]byte{'>', 'u'}:
		keys.pushed = min(keys.pushed+1, maxStack)
	case [2]byte{'<', 'u'}:
		keys.pushed = max(keys.pushed-s.Count(0), 0)
	case [2]byte{'=', 'u'}:
		if keys.pushed == 0 {
			keys.set = s.Param(0, 0) != 0 || keys.set && s.Count(1) != 1
		}
	default:
		return false
	}
	return true
}

// switches are the private modes that pass and are simply on or off.
var switches = [...]int{1, 5, 7, 12, 25, 1000, 1002, 1003, 1004, 1005, 1006, 1007, 1016, 2004, 2026, 2031}

func onByDefault(mode int) bool { return mode == 7 || mode == 25 }

// privateModes appends a DECSET or DECRST with only the modes that are allowed.
func (f *Filter) privateModes(dst []byte, s *vt.Sequence) []byte {
	if s.Final != 'h' && s.Final != 'l' || s.Intermediate != 0 || s.HasColons() {
		return dst
	}
	separator := "\x1b[?"
	erase := false
	for i := range s.Len() {
		mode := s.Param(i, 0)
		erase = erase || mode == 3
		if mode == 2031 && f.options.NoSchemeReports {
			continue
		}
		if f.changed.privateMode(mode, s.Final == 'h') {
			dst = strconv.AppendInt(append(dst, separator...), int64(mode), 10)
			separator = ";"
		}
	}
	if separator == ";" {
		dst = append(dst, s.Final)
	}
	if erase {
		// Choosing 80 or 132 columns may not resize the window, but it does clear the screen.
		dst = append(dst, "\x1b[H\x1b[2J"...)
	}
	return dst
}

func (c *changes) privateMode(mode int, on bool) bool {
	switch mode {
	case 6:
		c.origin = on
	case 47, 1047, 1049:
		switch {
		case on && c.alternate == 0:
			c.alternate = mode
			c.beforeAlternate = c.drawing
		case !on:
			c.alternate = 0
			if mode == 1049 {
				c.restore(c.beforeAlternate)
			}
		}
	case 1048:
		if on {
			c.saved = c.drawing
		} else {
			c.restore(c.saved)
		}
	default:
		i := slices.Index(switches[:], mode)
		if i < 0 {
			return false
		}
		c.switched[i] = on != onByDefault(mode)
	}
	return true
}
