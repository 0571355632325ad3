package redact

import "strings"

// plainSecrets finds the secrets that show without regard to shell syntax: well-known
// tokens, private keys, passwords in URLs, and values after a name and "=" or ":".
func plainSecrets(text string) []span {
	var spans []span
	for i := 0; i < len(text); i++ {
		found := len(spans)
		switch c := text[i]; {
		case isAlnum(c):
			if n := tokenLength(text[i:]); n > 0 {
				spans = append(spans, span{start: i, end: i + n})
			} else {
				i = run(text, i, isAlnum) - 1
			}
		case c == '\\' && i+1 < len(text) && isLower(text[i+1]):
			i++ // a token may follow \n
		case c == ':' && strings.HasPrefix(text[i:], "://"):
			spans = userinfo(spans, text, i+len("://"))
		case c == ':' || c == '=':
			spans = pair(spans, text, i)
		case c == '-' && strings.HasPrefix(text[i:], pemBegin):
			spans = privateKey(spans, text, i)
		}
		if len(spans) > found {
			i = spans[found].end - 1
		}
	}
	return spans
}

const pemBegin = "-----BEGIN "

func privateKey(spans []span, text string, at int) []span {
	const longestLabel = 48
	if !strings.Contains(prefix(text[at:], longestLabel), "PRIVATE KEY") {
		return spans
	}
	end := len(text)
	if n := strings.Index(text[at:], "-----END "); n >= 0 {
		end = run(text, at+n+len("-----"), func(c byte) bool { return isUpper(c) || c == ' ' })
		end = run(text, end, func(c byte) bool { return c == '-' })
	}
	return append(spans, span{start: at, end: end})
}

// userinfo finds the password in the user:password@host that starts at an offset.
func userinfo(spans []span, text string, at int) []span {
	// A user without a password is a token if it is longer than people's names are.
	const longestUser = 19
	rest := prefix(text[at:], margin)
	if strings.IndexByte(rest, '@') < 0 {
		return spans
	}
	user := rest[:run(rest, 0, func(c byte) bool { return c > ' ' && c != ':' && c != '/' && c != '"' })]
	if !strings.HasPrefix(rest[len(user):], ":") {
		if n := strings.LastIndexByte(user, '@'); n > longestUser {
			return append(spans, span{start: at, end: at + n})
		}
		return spans
	}
	start := len(user) + 1
	if strings.HasPrefix(rest[start:], "//") || strings.HasPrefix(user, "[") && !strings.HasPrefix(user, Mask) {
		return spans
	}
	// People leave "/" and "@" unescaped in passwords, but digits and then "/" are a port.
	if port := run(rest, start, isDigit); port > start && strings.HasPrefix(rest[port:], "/") {
		return spans
	}
	end := start
	for i, dotted := start, false; i < len(rest) && rest[i] > ' ' && rest[i] != '"'; i++ {
		if rest[i] == '/' && dotted {
			break
		}
		dotted = rest[i] != '@' && (dotted || end > start && (rest[i] == '.' || rest[i] == ':'))
		if rest[i] == '@' {
			end = i
		}
	}
	if rest[end-1] == '\\' {
		end--
	}
	if end <= start {
		return spans
	}
	return append(spans, span{start: at + start, end: at + end})
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
func isSpace(c byte) bool { return c <= ' ' }
func isQuote(c byte) bool { return c == '"' || c == '\'' }

// nameBefore returns the name that ends before a separator, and whether it is in quotes.
func nameBefore(text string, separator int) (name string, quoted bool) {
	end := separator
	for end > 0 && isBlank(text[end-1]) {
		end--
	}
	quoted = end > 0 && isQuote(text[end-1])
	if quoted {
		end--
	}
	start := end
	for start > 0 && isNameByte(text[start-1]) {
		start--
	}
	return text[start:end], quoted
}

// pair finds the secret in name=value, name: value or "name": value.
func pair(spans []span, text string, separator int) []span {
	name, quoted := nameBefore(text, separator)
	start := separator + 1
	colon := text[separator] == ':'
	switch {
	case name == "" || start == len(text):
		return spans
	case !colon && isProxy(name):
		return userinfo(spans, text, start)
	case !secretName(name):
		return spans
	case quoted && colon:
		start = run(text, start, isSpace)
	case colon && !isBlank(text[start]) && !isHeader(name):
		return spans // a tmux target, an image's tag, a user in a URL
	case colon || isBlank(text[separator-1]):
		start = run(text, start, isBlank)
	}
	if start == len(text) {
		return spans
	}

	if strings.HasPrefix(text[start:], "$'") {
		start++
	}
	var end int
	switch c := text[start]; {
	case isQuote(c):
		end = closingQuote(text, start)
		start++
		// In -H 'X-Token:' or -e 'TOKEN=' the quote is the end of a word, and no value follows.
		if !quoted && start < len(text) && isSpace(text[start]) {
			return spans
		}
	case c == '{' || c == '[':
		end = closingBracket(text, start)
	case colon && quoted:
		end = run(text, start, func(c byte) bool { return c > ' ' && c != ',' && c != '}' && c != ']' })
		if literal := text[start:end]; literal == "true" || literal == "false" || literal == "null" {
			return spans
		}
	case colon && isHeader(name):
		end = run(text, start, func(c byte) bool { return c >= ' ' && !isQuote(c) })
	default:
		end = run(text, start, func(c byte) bool { return c > ' ' && !isQuote(c) && strings.IndexByte(`&;|)\`, c) < 0 })
	}
	if start >= end {
		return spans
	}
	return append(spans, span{start: start, end: end})
}

// isHeader reports whether a secret's name is an HTTP header's, whose value may hold spaces.
func isHeader(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "authorization") || strings.HasSuffix(name, "cookie") ||
		strings.HasSuffix(name, "api-key") || name == "private-token" ||
		strings.HasPrefix(name, "x-") && name != "x-access-token"
}

// closingQuote returns the offset of the quote that matches the one at i, or the length of text.
func closingQuote(text string, i int) int {
	quote := text[i]
	for i++; i < len(text) && text[i] != quote; i++ {
		if text[i] == '\\' && quote == '"' {
			i++
		}
	}
	return min(i, len(text))
}

// closingBracket returns the offset after the bracket that matches the one at i, or the length of text.
func closingBracket(text string, i int) int {
	for depth := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
