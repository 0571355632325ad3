package keys

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/screen"
)

func TestEncode(t *testing.T) {
	for name, c := range map[string]struct {
		keyboard    Keyboard
		words, want string // want has | between keys, and E for escape
	}{
		"characters":  {Keyboard{}, "a é Space enter Tab Escape BSpace 0x41", "a|é| |\r|\t|E|\x7f|A"},
		"control":     {Keyboard{}, "C-c ^D C-Space C-[ C-? C-2 C-6 C-- C-/", "\x03|\x04|\x00|E|\x7f|\x00|\x1e|\x1f|\x1f"},
		"meta":        {Keyboard{}, "M-x C-M-a M-Enter M-BSpace M-BTab C-M-é", "Ex|E\x01|E\r|E\x7f|EE[Z|Eé"},
		"function":    {Keyboard{}, "Up Home End F1 F5 F12 PgUp DC", "E[A|E[1~|E[4~|EOP|E[15~|E[24~|E[5~|E[3~"},
		"modified":    {Keyboard{}, "S-Up M-Left C-Home C-M-S-F1 C-S-DC", "E[1;2A|E[1;3D|E[1;5H|E[1;8P|E[3;6~"},
		"keypad":      {Keyboard{}, "KP7 KP* KPEnter", "7|*|\n"},
		"dropped":     {Keyboard{}, "C-1 C-Tab User1", "||"},
		"as text":     {Keyboard{}, "word S-a C-M-1 C-$ Any MouseDown1Pane F13", "word|S-a|C-M-1|C-$|Any|MouseDown1Pane|F13"},
		"application": {Keyboard{Modes: screen.Modes{CursorKeys: true, Keypad: true}}, "Up C-Up Home KP7 KP. KPEnter", "EOA|E[1;5A|E[1~|EOw|EOn|EOM"},
		"extended":    {Keyboard{Modes: screen.Modes{ModifyOtherKeys: 2}}, "S-Enter C-1 C-S-a C-a M-a", "E[13;2u|E[49;5u|E[65;6u|\x01|Ea"},
		"kitty":       {Keyboard{Modes: screen.Modes{KittyKeys: 1}}, "S-Enter Enter", "E[13;2u|\r"},
		"always":      {Keyboard{AlwaysExtended: true}, "C-Tab C-BSpace", "E[9;5u|E[127;5u"},
		"backspace":   {Keyboard{Backspace: "C-h"}, "BSpace", "\b"},
		"odd option":  {Keyboard{Backspace: "F1"}, "BSpace", "\x7f"},
	} {
		var got []string
		for word := range strings.FieldsSeq(c.words) {
			got = append(got, c.keyboard.Encode(word))
		}
		assert.Equal(t, strings.ReplaceAll(c.want, "E", escape), strings.Join(got, "|"), name)
	}
}

func TestHex(t *testing.T) {
	for word, want := range map[string]string{"41": "A", "0x0D": "\r", "ff": "\xff", "0": "\x00", "100": "", "": "", "4g": "", "-1": ""} {
		assert.Equal(t, want, Hex(word), word)
	}
}
