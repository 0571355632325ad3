package keys

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHoldsKnowsEveryEncodingOfThePrefix(t *testing.T) {
	for _, text := range []string{"\x1dy", "a\x1b[93;5uy", "\x1b[27;5;93~y", "\x1b[200~" + "\x1dy", "\x1b[201~" + "\x1d"} {
		assert.True(t, Holds([]byte(text), 0x1d), "%q", text)
	}
	for _, text := range []string{"", "]y\n\t", "\x1b[31mred\x1b[m", "\x1b[93;5"} {
		assert.False(t, Holds([]byte(text), 0x1d), "%q", text)
	}
}

func TestEscapeIsToldFromWhatOnlyStartsWithIt(t *testing.T) {
	for input, want := range map[string]bool{
		"\x1b": true, "\x1b[27u": true, "\x1b[27;1:1u": true,
		"": false, "\x1bd": false, "\x1b[A": false, "\x1b[27;5u": false, "\x1b[27;1:3u": false, "\x1b[27;5;93~": false,
	} {
		assert.Equal(t, want, IsEscape([]byte(input)), "%q", input)
	}
}
