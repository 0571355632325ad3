package keyname

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for word, want := range map[string]string{
		"a": "a", "é": "é", "^": "^", "-": "-", "^A": "C-a", "c-m": "Enter", "C-[": "Escape", "C-@": "C-Space", "C-?": "C-?",
		"m-c-a": "M-C-a", "S-M-C-up": "C-M-S-Up", "C-1": "C-1", "PgUp": "PPage", "0x41": "A", "User12": "User12",
		"wheeluppane": "WheelUpPane", "M-MouseDragEnd1Border": "M-MouseDragEnd1Border", "none": "None",
	} {
		key, ok := Parse(word)
		require.True(t, ok, word)
		assert.Equal(t, want, key.String(), word)
	}
	for _, word := range []string{"", "ab", "C-", "X-a", "C-$", "F13", "\x01", "\xff", "0x", "User1000", "MouseDownPane"} {
		_, ok := Parse(word)
		assert.False(t, ok, word)
	}
}

func TestCompare(t *testing.T) {
	want := strings.Fields("C-a Space A a Any MouseDown1Pane F1 Up User0 é M-a M-Up C-Up S-Up")
	var keys []Key
	for _, word := range slices.Backward(want) {
		key, _ := Parse(word)
		keys = append(keys, key)
	}
	var got []string
	for _, key := range slices.SortedFunc(slices.Values(keys), Compare) {
		got = append(got, key.String())
	}
	assert.Equal(t, want, got)
}
