package format

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Glob reports whether text matches a pattern as in fnmatch(3) with no flags: unlike in path.Match,
// * and ? match a slash.
func Glob(pattern, text string) bool {
	var afterStar, retry string // where to go on from if the last * must take more
	starred := false
	for pattern != "" || text != "" {
		if strings.HasPrefix(pattern, "*") {
			pattern = pattern[1:]
			afterStar = pattern
			retry = text
			starred = true
			continue
		}
		if r, size := utf8.DecodeRuneInString(text); pattern != "" && text != "" {
			if rest, ok := matchOne(pattern, r); ok {
				pattern = rest
				text = text[size:]
				continue
			}
		}
		if !starred || retry == "" {
			return false
		}
		_, size := utf8.DecodeRuneInString(retry)
		retry = retry[size:]
		pattern = afterStar
		text = retry
	}
	return true
}

// matchOne matches one character against the start of the pattern, and returns what is left of that.
func matchOne(pattern string, r rune) (string, bool) {
	switch pattern[0] {
	case '?':
		return pattern[1:], true
	case '[':
		if size := bracketSize(pattern, "!^", true); size > 0 {
			return pattern[size:], inBracket(pattern[1:size-1], r)
		}
	}
	want, rest := cutLiteral(pattern)
	return rest, want == r && pattern != `\`
}

func cutLiteral(pattern string) (rune, string) {
	pattern = strings.TrimPrefix(pattern, `\`)
	r, size := utf8.DecodeRuneInString(pattern)
	return r, pattern[size:]
}

// bracketSize returns the size of the [...] that starts pattern, or 0 if it is not closed.
func bracketSize(pattern, negators string, escapes bool) int {
	first := 1
	if len(pattern) > 1 && strings.IndexByte(negators, pattern[1]) >= 0 {
		first++
	}
	for i := first; i < len(pattern); i++ {
		if _, rest, ok := cutClass(pattern[i:]); ok {
			i = len(pattern) - len(rest) - 1
		} else if pattern[i] == '\\' && escapes {
			i++
		} else if pattern[i] == ']' && i > first {
			return i + 1
		}
	}
	return 0
}

// cutClass reads a [:name:].
func cutClass(set string) (name, rest string, ok bool) {
	body, ok := strings.CutPrefix(set, "[:")
	if !ok {
		return "", set, false
	}
	rest = strings.TrimLeft(body, "abcdefghijklmnopqrstuvwxyz")
	name = body[:len(body)-len(rest)]
	rest, ok = strings.CutPrefix(rest, ":]")
	return name, rest, ok
}

func inBracket(set string, r rune) bool {
	negated := set[0] == '!' || set[0] == '^'
	if negated {
		set = set[1:]
	}
	found := false
	for set != "" && !found {
		if name, rest, ok := cutClass(set); ok {
			set = rest
			found = inClass(name, r)
			continue
		}
		var low, high rune
		low, set = cutLiteral(set)
		high = low
		if len(set) > 1 && set[0] == '-' {
			high, set = cutLiteral(set[1:])
		}
		found = low <= r && r <= high
	}
	return found != negated
}

func inClass(name string, r rune) bool {
	digit := '0' <= r && r <= '9'
	switch name {
	case "alpha":
		return unicode.IsLetter(r)
	case "digit":
		return digit
	case "alnum":
		return digit || unicode.IsLetter(r)
	case "upper":
		return unicode.IsUpper(r)
	case "lower":
		return unicode.IsLower(r)
	case "space":
		return unicode.IsSpace(r)
	case "blank":
		return r == ' ' || r == '\t'
	case "punct":
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	case "print":
		return unicode.IsPrint(r)
	case "graph":
		return unicode.IsPrint(r) && r != ' '
	case "cntrl":
		return unicode.IsControl(r)
	case "xdigit":
		return digit || strings.ContainsRune("abcdefABCDEF", r)
	}
	return false
}
