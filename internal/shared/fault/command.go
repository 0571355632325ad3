package fault

import (
	"strings"
	"unicode"
)

// Command writes a tethermux command for a hint, in backquotes, so that it can be pasted into a shell.
func Command(args ...string) string { return "`tethermux " + ShellWords(args) + "`" }

// ShellWords joins words into a command line, which a shell splits into the same words.
func ShellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellWord(word)
	}
	return strings.Join(quoted, " ")
}

// ShellWord quotes text, unless a shell takes it for one literal word as it is.
func ShellWord(text string) string {
	plain := func(r rune) bool {
		return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || strings.ContainsRune("/._-+@%:,=", r)
	}
	if text != "" && text[0] != '=' && strings.TrimFunc(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
