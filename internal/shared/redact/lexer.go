package redact

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// A full shell parser does not fit here: typed text is often half a command, or prose,
// or another shell's, and must be read all the same. This one accepts any input.

// word is one argument, with its quoting removed.
type word struct {
	text string
	// start is the word's offset in the text that it was read from.
	start int
	// nested is set if text has yet to be scanned in its own right.
	nested bool
	// substitutes is set if it has an unquoted $(...), which text has as (...).
	substitutes bool
	// bare is how many of its first bytes were written without quoting.
	bare int
	// secrets are offsets in text.
	secrets []span
}

func (w *word) hide(from int) {
	if !w.substitutes || !isSubstitution("$"+w.text[from:]) {
		w.secrets = appendValue(w.secrets, w.text, from, len(w.text))
	}
}

// lexer splits shell text into commands and words. In JSON, each string is a word,
// so that a list of arguments is read as a command.
type lexer struct {
	source string
	json   bool
	at     int

	decoded []byte
	// origins, if not nil, gets the place in source of each decoded byte.
	origins []span
}

func newLexer(source string) *lexer {
	rest := strings.TrimLeft(source, "{[ \t\r\n")
	opening := source[:len(source)-len(rest)]
	// `[ "$a" = b ]` and `{ "$a"; }` are shell.
	json := strings.ContainsAny(opening, "{[") && strings.HasPrefix(rest, `"`) && !strings.HasPrefix(rest, `"$`)
	return &lexer{source: source, json: json}
}

func (l *lexer) endsCommand(c byte) bool {
	switch c {
	case ';', '&', '|', '(', ')':
		return true
	case '\n', '\r':
		return !l.json
	case '[', ']':
		return l.json
	}
	return false
}

func (l *lexer) endsWord(c byte) bool {
	switch c {
	case '<', '>':
		return true
	case ',', ':', '{', '}':
		return l.json
	}
	return c <= ' ' || l.endsCommand(c)
}

// command appends the words of the next command. There are none at the end of the source.
func (l *lexer) command(words []word) []word {
	for l.at < len(l.source) {
		switch c := l.source[l.at]; {
		case l.endsCommand(c) && len(words) > 0:
			return words
		case l.endsWord(c):
			l.at++
		case l.continuation() > 0:
			l.at += l.continuation()
		default:
			words = append(words, l.word())
		}
	}
	return words
}

func (l *lexer) word() word {
	start := l.at
	for l.at = run(l.source, l.at, isAlnum); l.at < len(l.source) && !l.endsWord(l.source[l.at]); l.at = run(l.source, l.at+1, isAlnum) {
		if c := l.source[l.at]; c == '\'' || c == '"' || c == '\\' || c == '`' || c == '$' && (l.ahead("$(") || l.ahead("$'")) {
			bare := l.at - start
			l.decode(start)
			return word{text: string(l.decoded), start: start, nested: true, bare: bare, substitutes: c == '`' || strings.HasPrefix(l.source[start+bare:], "$(")}
		}
	}
	return word{text: l.source[start:l.at], start: start, bare: l.at - start}
}

// locate appends the places in the source of w's secrets.
func (l *lexer) locate(spans []span, w word) []span {
	if !w.nested {
		for _, s := range w.secrets {
			spans = append(spans, span{w.start + s.start, w.start + s.end, s.note})
		}
		return spans
	}
	again := lexer{source: l.source, json: l.json, origins: make([]span, 0, len(w.text))}
	again.decode(w.start)
	for _, s := range w.secrets {
		spans = append(spans, span{again.origins[s.start].start, again.origins[s.end-1].end, s.note})
	}
	return spans
}

func (l *lexer) ahead(text string) bool { return strings.HasPrefix(l.source[l.at:], text) }

// continuation returns the length of a backslash and line end that come next, or 0. Enter types a carriage return.
func (l *lexer) continuation() int {
	for _, end := range [...]string{"\\\r\n", "\\\n", "\\\r"} {
		if l.ahead(end) {
			return len(end)
		}
	}
	return 0
}

// emit takes width bytes of the source to mean c.
func (l *lexer) emit(c byte, width int) {
	l.decoded = append(l.decoded, c)
	if l.origins != nil {
		l.origins = append(l.origins, span{start: l.at, end: l.at + width})
	}
	l.at += width
}

func (l *lexer) decode(start int) {
	l.at = start
	l.decoded = l.decoded[:0]
	for l.at < len(l.source) && !l.endsWord(l.source[l.at]) {
		switch c := l.source[l.at]; {
		case c == '\'':
			l.quoted('\'', nil)
		case c == '"' && l.json:
			l.quoted('"', l.cEscape)
		case c == '"':
			l.quoted('"', l.doubleQuotedEscape)
		case l.ahead("$'"):
			l.at++
			l.quoted('\'', l.cEscape)
		case c == '`' || l.ahead("$("):
			l.substitution()
		case l.continuation() > 0:
			l.at += l.continuation()
		case c == '\\' && l.at+1 < len(l.source):
			l.emit(l.source[l.at+1], 2)
		case c == '\\':
			l.at++
		default:
			l.emit(c, 1)
		}
	}
}

// quoted reads up to the closing quote, or to the end if there is none.
func (l *lexer) quoted(quote byte, escape func(next byte)) {
	for l.at++; l.at < len(l.source); {
		switch c := l.source[l.at]; {
		case c == quote:
			l.at++
			return
		case c == '\\' && escape != nil && l.at+1 < len(l.source):
			escape(l.source[l.at+1])
		default:
			l.emit(c, 1)
		}
	}
}

func (l *lexer) doubleQuotedEscape(next byte) {
	switch next {
	case '"', '\\', '$', '`':
		l.emit(next, 2)
	case '\n', '\r':
		l.at += l.continuation()
	default:
		l.emit('\\', 1)
	}
}

// cEscape decodes the escapes of $'...' and JSON that stand for ASCII.
func (l *lexer) cEscape(next byte) {
	width := 0
	switch next {
	case 'n', 'r':
		next = '\n'
	case 't':
		next = '\t'
	case 'x':
		width = len(`\x00`)
	case 'u':
		width = len(`\u0000`)
	}
	if width > 0 && l.at+width <= len(l.source) {
		if code, err := strconv.ParseUint(l.source[l.at+2:l.at+width], 16, 8); err == nil && code < utf8.RuneSelf {
			l.emit(byte(code), width)
			return
		}
	}
	l.emit(next, 2)
}

// substitution keeps $(...) or `...` in the word as (...), whose commands the next pass reads.
func (l *lexer) substitution() {
	backquoted := l.ahead("`")
	if backquoted {
		l.emit('(', 1)
	} else {
		l.emit('(', 2)
	}
	for depth := 1; depth > 0 && l.at < len(l.source); {
		c := l.source[l.at]
		switch {
		case backquoted && c == '`':
			c = ')'
			depth = 0
		case !backquoted && c == '(':
			depth++
		case !backquoted && c == ')':
			depth--
		}
		l.emit(c, 1)
	}
}
