package keys

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyKeysPastesAndClicksAreActs(t *testing.T) {
	for want, inputs := range map[Act][]string{
		Key:   {"a", "\r", "\x1b", "\x1b[A", "\x1b[99;5u", "\x1b[200~", "\x1b[<0;3;4Mx"},
		Click: {"\x1b[I\x1b[<0;3;4M", "\x1b[<0;3;4m", "\x1b[<32;3;4M", "\x1b[M !!"},
		NoAct: {"", "\x1b[I\x1b[O", "\x1b[<35;3;4M", "\x1b[<64;3;4M", "\x1b[MC!!", "\x1b[?997;1n", "\x1b[99;1:3u"},
	} {
		for _, input := range inputs {
			assert.Equal(t, want, FindAct([]byte(input)), "%q", input)
		}
	}
}
