package fault

import (
	"strings"
	"unicode"
)

// Command writes a tethermux command for a hint, in backquotes, so that it can be pasted into a shell.
func Command(args ...string) string {
	words := []string{"tethermux"}
	for _, arg := range args {
		words = append(words, ShellWord(arg))
	}
	return "`" + strings.Join(words, " ") + "`"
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
