package screen

import (
	"unicode"

	"golang.org/x/text/width"
)

const zeroWidthJoiner = '\u200d'

// RuneWidth returns the columns that a character takes. It follows wcwidth(3) of the GNU C
// library, by which both tmux and the programs in a pane count.
func RuneWidth(r rune) int {
	switch {
	case r < 0x300, r >= 0x2500 && r < 0x25fd: // Latin, box drawing
		return 1
	case r >= 0x3400 && r < 0xa000, r >= 0x3248 && r < 0x3250:
		return 2
	case r >= 0x1fa70 && r < 0x1fb00, r == 0x1f6d8: // emoji, some of them newer than x/text's tables
		return 2
	case r >= 0x1160 && r < 0x1200, r >= 0xd7b0 && r < 0xd800: // the later parts of a Hangul syllable
		return 0
	case (r < 0x2100 || r >= 0x2c00) && combining(r):
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func combining(r rune) bool {
	return unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) && !unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}
