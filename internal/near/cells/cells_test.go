package cells

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTextIsMeasuredInCells(t *testing.T) {
	for text, want := range map[string]string{"ab": "ab  ", "abcd": "abcd", "abcde": "abc…", "日本語": "日… ", "e\u0301": "e\u0301   "} {
		assert.Equal(t, want, Pad(text, 4))
	}
	assert.Equal(t, []string{"one two", "unbroken", "word 日", "本"}, Wrap("one two unbrokenword 日 本", 8))
	assert.Equal(t, []string{"日", "本"}, Wrap("日本", 1))
}
