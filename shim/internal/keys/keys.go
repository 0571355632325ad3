// Package keys turns the key names of send-keys into the bytes that tmux 3.3a would write to a pane.
package keys

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"tethermux/internal/shared/screen"
	"tethermux/shim/internal/keyname"
)

const escape = "\x1b"

// Keyboard is what decides a key's bytes.
type Keyboard struct {
	Modes screen.Modes
	// Backspace is the option of that name. If empty, it is C-?.
	Backspace string
	// AlwaysExtended is set when the option extended-keys is "always".
	AlwaysExtended bool
}

// Encode returns the bytes for one argument of send-keys. A word that names no key, or a key that the
// pane has no way to receive, is typed as it is.
func (kb Keyboard) Encode(word string) string {
	if key, ok := keyname.Parse(word); ok {
		if text, ok := kb.encode(key); ok {
			return text
		}
	}
	return word
}

// Hex returns the byte for one argument of send-keys -H, or nothing if it is not one.
func Hex(word string) string {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimLeft(word, " \t+")), "0x")
	n, err := strconv.ParseUint(digits, 16, 8)
	if err != nil {
		return ""
	}
	return string([]byte{byte(n)})
}

func (kb Keyboard) encode(key keyname.Key) (string, bool) {
	if key.Name == "BSpace" {
		key.Name = ""
		key.Char = kb.backspace()
	}
	if number, final, ok := functionKey(key.Name); ok {
		return kb.function(key, number, final), true
	}
	meta := ""
	if key.Meta {
		meta = escape
	}
	text, known := kb.unmodified(key)
	switch {
	case !known:
		return "", false
	case !key.Ctrl && !key.Shift, key.Char > unicode.MaxASCII, text == "":
		return meta + text, true
	case key.Name == "" && (kb.AlwaysExtended || kb.Modes.ModifyOtherKeys > 0 || kb.Modes.KittyKeys != 0):
		return extended(key), true
	case key.Shift || key.Meta:
		return "", false
	}
	// What a VT220 sends for Ctrl with a key that has no control character of its own.
	if i := strings.IndexRune("26-/", key.Char); i >= 0 {
		return "\x00\x1e\x1f\x1f"[i : i+1], true
	}
	return "", true
}

func (kb Keyboard) backspace() rune {
	key, ok := keyname.Parse(cmp.Or(kb.Backspace, "C-?"))
	if !ok || key != (keyname.Key{Char: key.Char}) || key.Char > unicode.MaxASCII {
		return '\x7f'
	}
	return key.Char
}

func (kb Keyboard) unmodified(key keyname.Key) (string, bool) {
	switch {
	case key.Name == "":
		return string(key.Char), true
	case key.Name == "BTab":
		return escape + "[Z", true
	case strings.HasPrefix(key.Name, "User"):
		return "", true
	}
	face, ok := strings.CutPrefix(key.Name, "KP")
	switch {
	case !ok:
		return "", false
	case face == "Enter" && kb.Modes.Keypad:
		return escape + "OM", true
	case face == "Enter":
		return "\n", true
	case kb.Modes.Keypad:
		return escape + "O" + string(rune(face[0]+'@')), true
	}
	return face, true
}

// functionKey returns the parts of xterm's CSI number ; modifiers final.
func functionKey(name string) (number int, final byte, ok bool) {
	for _, k := range [...]struct {
		name   string
		number int
		final  byte
	}{
		{"Up", 1, 'A'}, {"Down", 1, 'B'}, {"Right", 1, 'C'}, {"Left", 1, 'D'}, {"Home", 1, 'H'}, {"End", 1, 'F'},
		{"IC", 2, '~'}, {"DC", 3, '~'}, {"PPage", 5, '~'}, {"NPage", 6, '~'},
		{"F1", 1, 'P'}, {"F2", 1, 'Q'}, {"F3", 1, 'R'}, {"F4", 1, 'S'},
		{"F5", 15, '~'}, {"F6", 17, '~'}, {"F7", 18, '~'}, {"F8", 19, '~'},
		{"F9", 20, '~'}, {"F10", 21, '~'}, {"F11", 23, '~'}, {"F12", 24, '~'},
	} {
		if k.name == name {
			return k.number, k.final, true
		}
	}
	return 0, 0, false
}

func (kb Keyboard) function(key keyname.Key, number int, final byte) string {
	switch {
	case key.Ctrl || key.Meta || key.Shift:
		return fmt.Sprintf("%s[%d;%d%c", escape, number, modifiers(key), final)
	case final == '~':
		return fmt.Sprintf("%s[%d~", escape, number)
	case key.Name == "Home":
		return escape + "[1~"
	case key.Name == "End":
		return escape + "[4~"
	case final >= 'P' || kb.Modes.CursorKeys:
		return escape + "O" + string(final)
	}
	return escape + "[" + string(final)
}

// extended writes CSI code ; modifiers u, in which a control character is Ctrl and its letter again.
func extended(key keyname.Key) string {
	if key.Char < ' ' && !strings.ContainsRune("\t\r\x1b", key.Char) {
		key.Char += '@'
		key.Ctrl = true
	}
	return fmt.Sprintf("%s[%d;%du", escape, key.Char, modifiers(key))
}

// modifiers is xterm's parameter: 1, plus 1 for Shift, 2 for Meta and 4 for Ctrl.
func modifiers(key keyname.Key) int {
	n := 1
	for bit, held := range [...]bool{key.Shift, key.Meta, key.Ctrl} {
		if held {
			n += 1 << bit
		}
	}
	return n
}
