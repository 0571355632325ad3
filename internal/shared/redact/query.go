package redact

import "strings"

// querySecrets appends the values in the query and fragment of each URL. Login codes and signatures
// go by names of all kinds, so every value is hidden but a switch, a variable or a small number.
func querySecrets(spans []span, text string) []span {
	for at := 0; ; {
		n := strings.Index(text[at:], "://")
		if n < 0 {
			return spans
		}
		at = run(text, at+n+len("://"), func(c byte) bool { return isURLByte(c) && c != '?' && c != '#' })
		for at < len(text) {
			if strings.HasPrefix(text[at:], `\&`) {
				at++
			}
			if strings.IndexByte("?&#", text[at]) < 0 {
				break
			}
			at, spans = queryValue(spans, text, at)
		}
	}
}

// queryValue reads the name=value after the separator at an offset, and returns where it ends.
func queryValue(spans []span, text string, separator int) (int, []span) {
	end := run(text, separator+1, func(c byte) bool { return isURLByte(c) && c != '#' })
	name, value, assigns := strings.Cut(text[separator+1:end], "=")
	start := separator + 1 + len(name) + 1
	if !assigns {
		// After "&" a bare word may be the next command, and after "#" it is a heading.
		if text[separator] != '?' {
			return end, spans
		}
		start, value = separator+1, name
	}
	const smallNumber = 3
	if isNumber(value) && len(value) <= smallNumber || strings.HasSuffix(value, "$") {
		return end, spans
	}
	return end, appendValue(spans, text, start, end)
}

// isURLByte reports whether a byte goes on with a part of a URL that stands in shell text or prose.
func isURLByte(c byte) bool { return c > ' ' && strings.IndexByte("&;|<>()'\"`\\", c) < 0 }
