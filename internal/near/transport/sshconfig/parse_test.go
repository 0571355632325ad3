package sshconfig

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzConfigLine(f *testing.F) {
	f.Add(`Host "a b" 'c' d\ e # f`, "a*?")
	f.Fuzz(func(t *testing.T, line, text string) {
		_, rest := splitKeyword(line)
		for _, word := range splitWords(rest) {
			require.NotEmpty(t, word)
		}
		require.True(t, len(text) > 16 || Wildcard(text, text) && Wildcard("*", text))
	})
}
