package options

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote writes a word as tmux does in show-options and in printed commands.
func Quote(word string) string {
	quote := ""
	switch {
	case word == "":
		return "''"
	case strings.ContainsAny(word, " #';${}%"):
		quote = `"`
	case strings.Contains(word, `"`):
		quote = "'"
	}
	if len(word) == 1 && word != " " && quote != "" {
		return `\` + word
	}
	text := Escape(word)
	if quote == `"` {
		text = strings.ReplaceAll(text, `"`, `\"`)
	}
	if word[0] == '~' && quote != "'" {
		text = `\` + text
	}
	return quote + text + quote
}

// Escape makes text printable as tmux does in quoted words, names and titles: control characters and bad
// UTF-8 become C escapes, and a backslash goes before a backslash or a $ that would start a variable.
func Escape(text string) string {
	const controls, letters = "\a\b\t\n\v\f\r\\", `abtnvfr\`
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch i := strings.IndexRune(controls, r); {
		case i >= 0:
			out.WriteByte('\\')
			out.WriteByte(letters[i])
		case r == '$' && len(text) > 1 && startsVariable(text[1]):
			out.WriteString(`\$`)
		case r == 0 && (len(text) == 1 || text[1] < '0' || text[1] > '7'):
			out.WriteString(`\0`)
		case unicode.IsControl(r), r == utf8.RuneError && size == 1:
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&out, `\%03o`, b)
			}
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func startsVariable(b byte) bool {
	return b == '_' || b == '{' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
