// Package keyname reads and prints tmux 3.3a's key names, for key options, bindings and send-keys.
package keyname

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Key is a character or a named key, with modifiers. Equal keys compare equal.
type Key struct {
	Name string // "Up", "F1", "MouseDown1Pane"; empty for a character
	Char rune   // C-a is character 1, without Ctrl

	Ctrl, Meta, Shift bool
}

// named has the keys that are no character and no mouse event, in the order of list-keys.
var named = [...]string{
	"BSpace", "F1", "F2", "F3", "F4", "F5", "F6", "F7", "F8", "F9", "F10", "F11", "F12",
	"IC", "DC", "Home", "End", "NPage", "PPage", "BTab", "Up", "Down", "Left", "Right",
	"KP/", "KP*", "KP-", "KP7", "KP8", "KP9", "KP+", "KP4", "KP5", "KP6", "KP1", "KP2", "KP3", "KPEnter", "KP0", "KP.",
}

var namedChars = [...]struct {
	name string
	char rune
}{{"Tab", '\t'}, {"Enter", '\r'}, {"Escape", '\x1b'}, {"Space", ' '}}

// userKeys is how many of User0, User1, ... there are.
const userKeys = 1000

// Parse reads a key name such as "a", "C-M-Left", "^c" or "0x41".
func Parse(word string) (Key, bool) {
	for _, name := range [...]string{"None", "Any"} {
		if strings.EqualFold(word, name) {
			return Key{Name: name}, true
		}
	}
	if hex, ok := strings.CutPrefix(word, "0x"); ok {
		return parseHex(hex)
	}
	key, base := cutModifiers(word)
	if r, size := utf8.DecodeRuneInString(base); size > 0 && size == len(base) {
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) && r != '\x7f' {
			return Key{}, false
		}
		key.Char = r
		return key.foldCtrl()
	}
	for _, c := range namedChars {
		if strings.EqualFold(base, c.name) {
			key.Char = c.char
			return key.foldCtrl()
		}
	}
	key.Name = canonical(base)
	return key, key.Name != ""
}

// parseHex ignores whatever follows the digits.
func parseHex(text string) (Key, bool) {
	digits := text[:len(text)-len(strings.TrimLeft(text, "0123456789abcdefABCDEF"))]
	n, err := strconv.ParseInt(digits, 16, 32)
	if err != nil || !utf8.ValidRune(rune(n)) {
		return Key{}, false
	}
	return Key{Char: rune(n)}, true
}

func cutModifiers(word string) (Key, string) {
	var key Key
	if len(word) > 1 && word[0] == '^' {
		key.Ctrl = true
		word = word[1:]
	}
	for ; len(word) > 1 && word[1] == '-'; word = word[2:] {
		switch word[0] {
		case 'C', 'c':
			key.Ctrl = true
		case 'M', 'm':
			key.Meta = true
		case 'S', 's':
			key.Shift = true
		default:
			return Key{}, ""
		}
	}
	return key, word
}

// foldCtrl turns Ctrl and a character into the control character, where ASCII has one.
func (k Key) foldCtrl() (Key, bool) {
	switch c := k.Char; {
	case !k.Ctrl, c > unicode.MaxASCII, strings.ContainsRune("!#'()+,-./0123456789:;<=>`\t\r\x1b\x7f", c):
		return k, true
	case 'a' <= c && c <= 'z', '@' <= c && c <= '_', c == ' ':
		k.Char &= 0x1f
	case c == '?':
		k.Char = '\x7f'
	default:
		return Key{}, false
	}
	k.Ctrl = false
	return k, true
}

// canonical returns the usual spelling of a named key, or "".
func canonical(name string) string {
	switch strings.ToLower(name) {
	case "insert":
		return "IC"
	case "delete":
		return "DC"
	case "pagedown", "pgdn":
		return "NPage"
	case "pageup", "pgup":
		return "PPage"
	}
	for _, known := range named {
		if strings.EqualFold(name, known) {
			return known
		}
	}
	if n, ok := userNumber(name); ok {
		return "User" + strconv.Itoa(n)
	}
	mouse, _ := findMouse(name)
	return mouse
}

func userNumber(name string) (int, bool) {
	rest, ok := strings.CutPrefix(name, "User")
	if !ok {
		return 0, false
	}
	n, err := strconv.Atoi(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))])
	return n, err == nil && n < userKeys
}

// String returns the name that list-keys and show-options print.
func (k Key) String() string {
	var prefix string
	if k.Ctrl {
		prefix += "C-"
	}
	if k.Meta {
		prefix += "M-"
	}
	if k.Shift {
		prefix += "S-"
	}
	for _, c := range namedChars {
		if k.Char == c.char {
			return prefix + c.name
		}
	}
	switch c := k.Char; {
	case k.Name != "":
		return prefix + k.Name
	case c == 0 && prefix == "":
		return "C-Space"
	case c < ' ':
		return prefix + "C-" + string(unicode.ToLower(c+'@'))
	case c == '\x7f':
		return prefix + "C-?"
	}
	return prefix + string(k.Char)
}

// Compare orders keys as list-keys does.
func Compare(a, b Key) int {
	return cmp.Or(cmp.Compare(a.modifierRank(), b.modifierRank()), cmp.Compare(a.rank(), b.rank()))
}

func (k Key) modifierRank() int {
	rank := 0
	for _, held := range [...]bool{k.Shift, k.Ctrl, k.Meta} {
		rank *= 2
		if held {
			rank++
		}
	}
	return rank
}

// rank puts ASCII first, then Any, mouse events, named keys, user keys and the other characters.
func (k Key) rank() int {
	const group = 1 << 12
	switch {
	case k.Char > unicode.MaxASCII:
		return 5*group + int(k.Char)
	case k.Name == "":
		return int(k.Char)
	}
	if n, ok := userNumber(k.Name); ok {
		return 4*group + n
	}
	if i := slices.Index(named[:], k.Name); i >= 0 {
		return 3*group + i
	}
	if name, i := findMouse(k.Name); name != "" {
		return 2*group + i
	}
	return group
}
