package filter

import (
	"fmt"
	"slices"
	"strings"

	"tethermux/internal/shared/vt"
)

// changes is what a stream has left different from a terminal in its default state. Where terminals disagree
// on what undoes a change, as they do for a full reset, it is taken to be still there.
type changes struct {
	drawing
	saved           drawing // by the last "save cursor"
	beforeAlternate drawing

	alternate int // the mode that entered the alternate screen, or 0
	kitty     [2]keyStack
	titles    int // pushed and not popped
	switched  [len(switches)]bool
	colours   [vt.CursorColour + 1]bool

	keypad, insert, region, tabs, cursorShape, otherKeys, hyperlink, progress bool
}

// drawing is the part that is saved and restored with the cursor.
type drawing struct {
	styles   uint32 // a bit for each aspect of the rendition
	graphics [2]bool
	shifted  bool
	origin   bool
}

type keyStack struct {
	pushed int
	set    bool // the flags beneath our pushes were changed
}

func (c *changes) keys() *keyStack { return &c.kitty[min(c.alternate, 1)] }

// restore adds to the changes and removes none: terminals differ in how much they save.
func (c *changes) restore(d drawing) {
	c.styles |= d.styles
	c.graphics[0] = c.graphics[0] || d.graphics[0]
	c.graphics[1] = c.graphics[1] || d.graphics[1]
	c.shifted = c.shifted || d.shifted
	c.origin = c.origin || d.origin
}

// rendition follows an SGR far enough to know when everything has been switched off again.
func (c *changes) rendition(s *vt.Sequence) {
	// Bits 1 to 9 are the attributes with those numbers.
	const foreground, background, underlineColour, other = 1 << 10, 1 << 11, 1 << 12, 1 << 13
	for i := 0; i < max(s.Len(), 1); i++ {
		n := s.Param(i, 0)
		parts := s.Parts(i)
		switch {
		case n == 0:
			c.styles = 0
		case n <= 9:
			c.styles |= 1 << n
		case n == 22:
			c.styles &^= 1<<1 | 1<<2
		case n >= 23 && n <= 29:
			c.styles &^= 1 << (n - 20)
		case n == 39:
			c.styles &^= foreground
		case n == 49:
			c.styles &^= background
		case n == 59:
			c.styles &^= underlineColour
		case n >= 30 && n <= 38, n >= 90 && n <= 97:
			c.styles |= foreground
		case n >= 40 && n <= 48, n >= 100 && n <= 107:
			c.styles |= background
		case n == 58:
			c.styles |= underlineColour
		default:
			c.styles |= other
		}
		if parts == 0 && (n == 38 || n == 48 || n == 58) {
			parts = 2
			if s.Param(i+1, 0) == 2 {
				parts = 4
			}
		}
		i += parts
	}
}

// Cleanup returns the bytes that undo what the stream has left set, and forgets those changes.
// After the output of a plain command it returns nothing.
func (f *Filter) Cleanup() []byte {
	c := f.changed
	f.changed = changes{}
	var out []byte
	add := func(needed bool, sequence string) {
		if needed {
			out = append(out, sequence...)
		}
	}
	if c.alternate != 0 {
		out = fmt.Appendf(c.kitty[1].appendUndo(out), "\x1b[?%dl", c.alternate)
		c.restore(c.beforeAlternate)
	}
	out = c.kitty[0].appendUndo(out)
	// Both of these move the cursor. Origin mode is saved with it, so there it has to stay moved.
	add(c.region, "\x1b7\x1b[r\x1b8")
	add(c.origin, "\x1b[?6l\x1b[9999H")
	if c.tabs {
		add(true, "\x1b7\x1b[3g\r"+strings.Repeat("\x1b[8C\x1bH", 64)+"\x1b8")
	}
	for i, mode := range switches {
		if c.switched[i] && onByDefault(mode) {
			out = fmt.Appendf(out, "\x1b[?%dh", mode)
		} else if c.switched[i] {
			out = fmt.Appendf(out, "\x1b[?%dl", mode)
		}
	}
	for slot, changed := range c.colours {
		if changed {
			out = vt.AppendColour(out, slot, "", "\x1b\\")
		}
	}
	add(c.styles != 0, "\x1b[m")
	add(c.graphics[0], "\x1b(B")
	add(c.graphics[1], "\x1b)B")
	add(c.shifted, "\x0f")
	add(c.keypad, "\x1b>")
	add(c.insert, "\x1b[4l")
	add(c.cursorShape, "\x1b[0 q")
	add(c.otherKeys, "\x1b[>4m")
	add(c.hyperlink, closeHyperlink)
	add(c.progress, "\x1b]9;4;0\x1b\\")
	return append(out, strings.Repeat("\x1b[23;0t", c.titles)...) // tmux ignores it without the 0
}

func (k keyStack) appendUndo(dst []byte) []byte {
	if k.pushed > 0 {
		dst = fmt.Appendf(dst, "\x1b[<%du", k.pushed)
	}
	if k.set {
		dst = append(dst, "\x1b[=0u"...)
	}
	return dst
}

// BracketedPaste reports whether the stream has asked for pastes to be marked.
func (f *Filter) BracketedPaste() bool { return f.changed.switched[slices.Index(switches[:], 2004)] }
