package desk

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// maxFiles is the most paths in one drop.
const maxFiles = 256

// readings returns the ways in which a paste can be read as nothing but absolute paths, since
// terminals write a drop in different ways: one path a line as it is, or words as for a shell.
// Either may be a file URL. Text that has no such reading gives none.
func readings(paste string) [][]string {
	paste = strings.TrimSpace(paste)
	if paste == "" || !strings.ContainsRune(`/'"f`, rune(paste[0])) {
		return nil
	}
	lines := strings.FieldsFunc(paste, func(r rune) bool { return r == '\n' || r == '\r' })
	var found [][]string
	for _, words := range [][]string{lines, shellWords(paste)} {
		for i, word := range words {
			words[i] = pathOf(word)
		}
		if len(words) > 0 && !slices.Contains(words, "") {
			found = append(found, words)
		}
	}
	return found
}

// pathOf returns "" for a word that is no absolute path on this machine.
func pathOf(word string) string {
	for _, start := range []string{"file:///", "file://localhost/"} {
		if rest, ok := strings.CutPrefix(word, start); ok {
			word, _ = url.PathUnescape("/" + rest) // an error gives ""
		}
	}
	if !filepath.IsAbs(word) || strings.ContainsFunc(word, unicode.IsControl) {
		return ""
	}
	return word
}

// shellWords undoes quotes and backslashes, and expands nothing. An open quote gives nil.
func shellWords(text string) (words []string) {
	var word []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		escapes := c == '\\' && i+1 < len(text) && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`", text[i+1]) >= 0)
		switch {
		case escapes:
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote != 0 || strings.IndexByte(" \t\r\n", c) < 0:
			word = append(word, c)
		case len(word) > 0:
			words = append(words, string(word))
			word = nil
		}
	}
	if quote != 0 {
		return nil
	}
	return append(words, string(word))
}
