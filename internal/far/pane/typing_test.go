package pane

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatCountsAsTyping(t *testing.T) {
	for input, want := range map[string]bool{
		"a": true, "\x1b": true, "\x1b[A": true, "\x1b[Ox": true, "\x1b[13u": true, "\x1b[": true,
		"": false, "\x1b[O\x1b[I": false, "\x1b[<35;1;1M": false, "\x1b[13;1:3u": false,
	} {
		assert.Equal(t, want, isTyping([]byte(input)), "%q", input)
	}
}
