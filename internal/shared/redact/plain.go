package redact

import "strings"

// plainSecrets finds the secrets that show without regard to shell syntax: well-known
// tokens, private keys, passwords in URLs, and values after a name and "=" or ":".
func plainSecrets(text string) []span {
	var spans []span
	// A value that starts inside quotes ends with them, so that it takes no later command with it.
	quoteEnd := -1
	for i := 0; i < len(text); i++ {
		found := len(spans)
		within := text
		if i < quoteEnd {
			within = text[:quoteEnd]
		}
		switch c := text[i]; {
		case isAlnum(c):
			if n := tokenLength(text[i:]); n > 0 {
				spans = append(spans, span{start: i, end: i + n})
			} else {
				i = run(text, i, isAlnum) - 1
			}
		case c == '\\' && i+1 < len(text) && (isLower(text[i+1]) || isQuote(text[i+1])):
			i++ // a token may follow \n
		case isQuote(c) && i > quoteEnd && (i == 0 || !isAlnum(text[i-1])):
			quoteEnd = closingQuote(text, i)
		case c == ':' && strings.HasPrefix(text[i:], "://"):
			spans = userinfo(spans, text, i+len("://"))
		case c == ':' || c == '=' || c == ',':
			spans = pair(spans, within, i)
		case c == '-' && strings.HasPrefix(text[i:], pemBegin):
			spans = privateKey(spans, within, i)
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
	isDash := func(c byte) bool { return c == '-' }
	isLabel := func(c byte) bool { return isUpper(c) || c == ' ' }
	body := run(text, run(text, at+len(pemBegin), isLabel), isDash)
	end := run(text, body, func(c byte) bool { return isAlnum(c) || isSpace(c) || strings.IndexByte(`+/=\:,-.`, c) >= 0 })
	if n := strings.Index(text[body:end], "-----END "); n >= 0 {
		end = run(text, run(text, body+n+len("-----"), isLabel), isDash)
	} else if strings.TrimSpace(text[body:end]) == "" {
		return spans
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
	return appendValue(spans, text, at+start, at+end)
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
	if end > 1 && text[end-1] == ']' && isQuote(text[end-2]) {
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

// pair finds the secret in name=value, name: value, "name": value, name => value or ("name", "value").
func pair(spans []span, text string, separator int) []span {
	name, quoted := nameBefore(text, separator)
	if name != "" && text[separator] == '=' && isProxy(name) {
		return userinfo(spans, text, separator+1)
	}
	if name == "" || !secretName(name) {
		return spans
	}
	start := valueStart(text, separator, name, quoted)
	if start == len(text) {
		return spans
	}
	colon := text[separator] == ':'
	var end int
	switch c := text[start]; {
	case isQuote(c):
		end = closingQuote(text, start)
		start++
		// In -H 'X-Token:' or -e 'TOKEN=' the quote is the end of a word, and no value follows.
		if !quoted && start < len(text) && isSpace(text[start]) {
			return spans
		}
	case strings.HasPrefix(text[start:], ".*"):
		return spans // a pattern, whose replacement may follow
	case c == '`', c == '(' && !colon, strings.HasPrefix(text[start:], "$("), strings.HasPrefix(text[start:], "${{"):
		return spans // a command or a template, which is judged as a word
	case c == '{' || c == '[':
		end = closingBracket(text, start)
		if strings.Trim(text[start:end], "{}[] ") == "" {
			return spans
		}
	case colon && quoted:
		end = run(text, start, func(c byte) bool { return c > ' ' && c != ',' && c != '}' && c != ']' })
	case colon && isHeader(name):
		end = run(text, start, func(c byte) bool { return c >= ' ' && !isQuote(c) })
		if n := strings.Index(text[start:end], " &&"); n >= 0 {
			end = start + n
		}
	default:
		end = run(text, start, func(c byte) bool {
			return c > ' ' && !isQuote(c) && strings.IndexByte(`&;|)\`, c) < 0 && (!colon || c != '}')
		})
		if start > separator+1 && isCodeOrProse(text, name, start, end) {
			return spans
		}
		if end > start && text[end-1] == '/' && strings.HasSuffix(text[:separator], "/"+name) { // sed's replacement
			end--
		}
	}
	return appendValue(spans, text, start, end)
}

// valueStart returns where the value after a secret's name starts, or the length of text if there is none.
func valueStart(text string, separator int, name string, quoted bool) int {
	start := separator + 1
	rest := text[separator:]
	switch {
	case start == len(text), strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, ":** "):
		return len(text)
	case rest[0] == ',', strings.HasPrefix(rest, "=="):
		// Only a literal counts: in a comparison, or as a call's second argument.
		start = run(text, start, func(c byte) bool { return c == '=' || isBlank(c) })
		call := quoted && strings.HasSuffix(text[:max(0, separator-len(name)-2)], "(")
		if start == len(text) || !isQuote(text[start]) || rest[0] == ',' && !call {
			return len(text)
		}
	case strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, ":="):
		start = run(text, start+1, isBlank)
	case rest[0] == ':' && quoted:
		start = run(text, start, isSpace)
	case rest[0] == ':' && !isBlank(rest[1]) && !isQuote(rest[1]) && !isHeader(name) && !strings.EqualFold(name, "password"):
		return len(text) // a tmux target, an image's tag, a user in a URL
	case rest[0] == ':' || isBlank(text[separator-1]):
		start = run(text, start, isBlank)
	}
	if strings.HasPrefix(text[start:], "$'") {
		start++
	}
	return start
}

// isCodeOrProse tells `token = next()` and "auth: fix the login" from a name, a blank and a secret.
func isCodeOrProse(text, name string, start, end int) bool {
	if call := run(text, start, isNameByte); call > start && call < end && (text[call] == '(' || text[call] == '[') {
		return true
	}
	value := text[start:end]
	field := value[strings.LastIndexByte(value, '.')+1:]
	if field != value && isName(value) && !strings.ContainsAny(value, "0123456789-") && secretName(field) {
		return true
	}
	sentence := run(text, start, isLower) == end && end+1 < len(text) && text[end] == ' ' && isAlnum(text[end+1])
	return sentence && !strings.Contains(strings.ToLower(name), "pass")
}

// isHeader reports whether a secret's name is an HTTP header's, whose value may hold spaces.
func isHeader(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "authorization") || strings.HasSuffix(name, "cookie") ||
		strings.HasSuffix(name, "api-key") || name == "apikey" || name == "api_key" || name == "private-token" ||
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
