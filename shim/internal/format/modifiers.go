package format

import (
	"math"
	"strings"

	"tethermux/shim/internal/options"
)

// modifier is one of the prefixes before the colon in #{s/a/b/;=5:name}.
type modifier struct {
	name string
	args []string
}

func (m modifier) arg(i int) string {
	if i >= len(m.args) {
		return ""
	}
	return m.args[i]
}

// number returns an argument as a number, or 0 if it is none.
func (m modifier) number(i int) int {
	n, _ := options.ParseNumber(m.arg(i), math.MinInt32, math.MaxInt32)
	return int(n)
}

type modifiers []modifier

// last returns the last modifier that has one of these names.
func (ms modifiers) last(names ...string) (modifier, bool) {
	for i := len(ms) - 1; i >= 0; i-- {
		for _, name := range names {
			if ms[i].name == name {
				return ms[i], true
			}
		}
	}
	return modifier{}, false
}

func (ms modifiers) has(name string) bool {
	_, ok := ms.last(name)
	return ok
}

// cutModifiers splits a key at the colon after its modifiers. If they are not well formed, it has none.
func (e expander) cutModifiers(key string) (modifiers, string) {
	if !strings.Contains(key, ":") {
		return nil, key
	}
	var ms modifiers
	rest := key
	for !strings.HasPrefix(rest, ":") {
		m, after, ok := e.cutModifier(strings.TrimPrefix(rest, ";"))
		if after == "" || !ok && !strings.HasPrefix(after, ":") || !e.spend(stepCost) {
			return nil, key
		}
		rest = after
		if ok {
			ms = append(ms, m)
		}
	}
	return ms, rest[1:]
}

func endsModifier(text string) bool { return text != "" && (text[0] == ':' || text[0] == ';') }

func (e expander) cutModifier(text string) (m modifier, rest string, ok bool) {
	const bare, withArgs = "labcdnwETSWP<>", "mCNst=peq"
	if len(text) < 2 {
		return m, text, false
	}
	switch text[:2] {
	case "||", "&&", "!=", "==", "<=", ">=":
		if endsModifier(text[2:]) {
			return modifier{name: text[:2]}, text[2:], true
		}
	}
	m.name = text[:1]
	rest = text[1:]
	switch {
	case endsModifier(rest) && strings.ContainsAny(m.name, bare+withArgs):
		return m, rest, true
	case !strings.Contains(withArgs, m.name):
		return m, text, false
	case isDelimiter(rest[0]):
		m.args, rest = e.cutDelimited(rest)
		return m, rest, true
	}
	end := skip(rest, ":;")
	if end < 0 {
		return m, text, false
	}
	m.args = []string{e.expand(rest[:end])}
	return m, rest[end:], true
}

// isDelimiter accepts any punctuation but the sign of a number.
func isDelimiter(b byte) bool {
	return strings.IndexByte("!\"#$%&'()*+,./:;<=>?@[\\]^_`{|}~", b) >= 0
}

// cutDelimited reads arguments that each start with text's first character, as in /a/b/.
func (e expander) cutDelimited(text string) (args []string, rest string) {
	stops := text[:1] + ";:"
	for !endsModifier(text) {
		if endsModifier(text[1:]) {
			return args, text[1:]
		}
		end := skip(text[1:], stops)
		if end < 0 {
			break
		}
		args = append(args, e.expand(text[1:1+end]))
		text = text[1+end:]
	}
	return args, text
}
