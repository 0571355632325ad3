package fault

import (
	"strings"
	"unicode"
)

// The limits on far text, in characters.
const (
	// MaxShort is wider than any border or tab.
	MaxShort = 200
	// MaxLong is a few lines of a terminal.
	MaxLong = 600
	// MaxPath is Linux's limit.
	MaxPath = 4096
)

// Text makes far text safe to print on one line of a terminal.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || unicode.In(r, unicode.Zl, unicode.Zp):
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Short is Text, cut to MaxShort characters.
func Short(text string) string { return Text(Cut(text, MaxShort)) }

// Long is Text, cut to MaxLong characters.
func Long(text string) string { return Text(Cut(text, MaxLong)) }

// Path is Text, cut to MaxPath characters.
func Path(text string) string { return Text(Cut(text, MaxPath)) }

// Cut returns at most the first n characters of text.
func Cut(text string, n int) string {
	for i := range text {
		if n == 0 {
			return strings.Clone(text[:i]) // a slice would keep all of it in memory
		}
		n--
	}
	return text
}

var lookAlikes = [...]rune{'#': '♯', '$': '＄', '"': '”', '\'': '’', '`': '‘', '\\': '∖', ';': '；'}

// Label is Text for what a multiplexer keeps, such as a title or a name. tmux may expand that as
// a format any number of times, join it to other text, or paste it into a command line, so no
// escaping is enough. Each character that could start a format or end a quotation is replaced
// with one that looks like it. A label is its own Label.
func Label(text string) string {
	runes := []rune(Text(text))
	for i, r := range runes {
		var next rune
		if i+1 < len(runes) {
			next = runes[i+1]
		}
		switch {
		case r == '#' && (next == ' ' || '0' <= next && next <= '9'): // "C# tests", "issue #12"
		case r == '$' && next != '(' && next != '{':
		case int(r) < len(lookAlikes) && lookAlikes[r] != 0:
			runes[i] = lookAlikes[r]
		}
	}
	return string(runes)
}
