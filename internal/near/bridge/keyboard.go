package bridge

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tethermux/internal/shared/screen"
)

const (
	esc = 0x1b
	// maxToken is longer than any key or answer, and bounds what is held back for the next read.
	maxToken = 64

	// Modifier bits of the extended key encodings.
	modShift = 1
	modCtrl  = 4
	modLocks = 64 | 128
	// keyRelease is the kitty protocol's event type, and its codes from firstModifier to lastModifier are keys such as Ctrl.
	keyRelease    = 3
	firstModifier = 57441
	lastModifier  = 57454
)

// listener gets what a keyboard finds.
type listener interface {
	forward(data []byte)
	command(key rune) (known bool)
	named()
	answered()
	schemeChanged()
}

// keyboard picks the view's commands, and the answers to its own queries, out of a terminal's input.
type keyboard struct {
	prefix  byte
	probing bool
	traits  screen.Traits

	// held is the start of a sequence, and armed the prefix key as the terminal sent it.
	held, armed []byte
	pasting     bool
	// typed is set while the prefix and the key after it have come with no other key, as no paste of a text does.
	typed bool
}

func (k *keyboard) scan(data []byte, to listener) {
	if len(k.held) > 0 {
		data, k.held = append(k.held, data...), nil
	}
	whole := data
	var out []byte
	flush := func() {
		if len(out) > 0 {
			to.forward(out)
			out = nil
		}
	}
	defer flush()
	for len(data) > 0 {
		n := k.tokenLength(data)
		if n == 0 {
			k.held = slices.Clone(data)
			return
		}
		token := data[:n]
		data = data[n:]
		if k.probing && k.takeAnswer(string(token), to) {
			continue
		}
		if !k.pasting && bytes.HasPrefix(token, []byte("\x1b[?997;")) {
			to.schemeChanged()
			continue
		}
		key, kind := k.decode(token)
		switch {
		case kind == notKey:
			out = append(out, token...)
		case k.armed == nil && kind == pressed && key == rune(k.prefix):
			k.armed = slices.Clone(token)
			k.typed = findAct(whole[:len(whole)-len(data)-n]) != keyAct
		case k.armed == nil:
			out = append(out, token...)
		case kind == idle:
		case key == rune(k.prefix):
			out = append(out, token...)
			k.armed = nil
		default:
			flush()
			k.typed = k.typed && findAct(data) != keyAct
			if !to.command(key) {
				out = append(k.armed, token...)
			}
			k.armed = nil
		}
	}
}

// tokenLength returns the length of the first key or sequence, or 0 if the rest of it is still to come.
// What could be a key by itself, such as Escape, is never waited on.
func (k *keyboard) tokenLength(data []byte) int {
	head := data[:min(len(data), maxToken)]
	var end int
	switch {
	case k.pasting && (string(data) == "\x1b" || string(data) == "\x1b["):
		return 0 // it may be the end of the paste, which is sure to come
	case k.armed != nil && data[0] >= utf8.RuneSelf:
		_, size := utf8.DecodeRune(data)
		return size
	case len(data) < 3 || data[0] != esc:
		return 1
	case data[1] == '[':
		end = slices.IndexFunc(head[2:], func(b byte) bool { return b < 0x20 || b >= 0x40 })
		if end >= 0 {
			end += 3
			if head[end-1] < 0x20 {
				end--
			}
		}
	case k.probing && (data[1] == ']' && (data[2] == '1' || data[2] == '4') || data[1] == 'P' && data[2] == '>'):
		end = slices.IndexFunc(head, func(b byte) bool { return b == '\a' || b == '\\' }) + 1
	default:
		return 1
	}
	if end <= 0 && len(head) == maxToken {
		return 1
	}
	return max(end, 0)
}

// HoldsKey reports whether text, if a terminal pasted it unmarked, would read as a press of this control key.
func HoldsKey(text []byte, key byte) bool {
	for len(text) > 0 {
		var decoder keyboard // a new one, so that no paste mark in the text hides a key
		n := max(decoder.tokenLength(text), 1)
		found, kind := decoder.decode(text[:n])
		if kind == pressed && found == rune(key) {
			return true
		}
		text = text[n:]
	}
	return false
}

type keyKind int

const (
	pressed keyKind = iota
	idle            // a release, or a modifier by itself
	notKey          // pasted text, or a report of the mouse or the focus
)

// decode reads a key in any encoding. Control keys come back as their control bytes.
func (k *keyboard) decode(token []byte) (rune, keyKind) {
	body, isCSI := bytes.CutPrefix(token, []byte("\x1b["))
	switch text := string(body); {
	case isCSI && (text == "200~" || text == "201~"):
		k.pasting = text == "200~"
		return 0, notKey
	case k.pasting, isCSI && (text == "I" || text == "O" || strings.HasPrefix(text, "<")):
		return 0, notKey
	case !isCSI:
		key, _ := utf8.DecodeRune(token)
		return latinKey(key), pressed
	}
	fields := strings.Split(strings.TrimRight(string(body), "u~"), ";")
	number := func(field, part int) (n int) {
		if field < len(fields) {
			if parts := strings.Split(fields[field], ":"); part < len(parts) {
				n, _ = strconv.Atoi(parts[part]) // absent is zero
			}
		}
		return n
	}
	code := -1
	if final := token[len(token)-1]; final == 'u' {
		code = number(0, 0)
	} else if final == '~' && number(0, 0) == 27 {
		code = number(2, 0)
	}
	// A layout that is not Latin sends its own letter, and then the key that a PC keyboard has in that place.
	if base := number(0, 2); base != 0 && code > unicode.MaxASCII {
		code = base
	}
	switch modifiers := max(number(1, 0)-1, 0) &^ modLocks; {
	case number(1, 1) == keyRelease, code >= firstModifier && code <= lastModifier:
		return 0, idle
	// Some terminals name the key with Shift applied, and some without.
	case modifiers&^modShift == modCtrl && (code == '^' || code == '6' || number(0, 1) == '^'):
		return '^' & 0x1f, pressed
	case modifiers == modCtrl|modShift && (code == '_' || code == '-' || number(0, 1) == '_'):
		return '_' & 0x1f, pressed
	// As without the protocol, Ctrl-4, 5 and 7 stand for the keys that need AltGr on many layouts.
	case modifiers == modCtrl && code >= '4' && code <= '7':
		return rune(code-'4'+'\\') & 0x1f, pressed
	case modifiers == modShift && (number(0, 1) == '?' || code == '?' || code == '/' && number(0, 1) == 0):
		return '?', pressed
	case modifiers == modCtrl && (code == ' ' || code >= '@' && code <= 'z'):
		return rune(code & 0x1f), pressed
	case modifiers == 0 && code >= ' ':
		return latinKey(rune(code)), pressed
	}
	return -1, pressed
}

// latinKey returns the letter that shares its key with a Cyrillic or Greek one. Terminals send the key after
// the prefix as plain text, with no word of its place, unless a program has asked for every key to be encoded.
func latinKey(key rune) rune {
	const latin = "qwertyuiopasdfghjklzxcvbnm"
	if key <= unicode.MaxASCII {
		return key
	}
	for _, layout := range []string{"йцукенгшщзфывапролдячсмить", ";ςερτυθιοπασδφγηξκλζχψωβνμ"} {
		if at := slices.Index([]rune(layout), key); at >= 0 {
			return rune(latin[at])
		}
	}
	return key
}

// takeAnswer reports whether a token answers traitsQuery, and notes what it says.
func (k *keyboard) takeAnswer(token string, to listener) bool {
	if strings.HasPrefix(token, "\x1b[?") && strings.HasSuffix(token, "u") {
		k.traits.KittyKeys = true
		return true
	}
	if strings.HasPrefix(token, "\x1b[?") && strings.HasSuffix(token, "c") {
		k.probing = false
		to.answered()
		return true
	}
	if name, ok := strings.CutPrefix(token, "\x1bP>|"); ok {
		k.traits.Name = strings.TrimRight(name, "\a\x1b\\")
		to.named()
		return true
	}
	if answer, ok := strings.CutPrefix(token, "\x1b]4;"); ok {
		number, value, _ := strings.Cut(answer, ";")
		if slot, err := strconv.Atoi(number); err == nil && slot >= 0 && slot < len(k.traits.Palette) {
			k.traits.Palette[slot] = strings.TrimRight(value, "\a\x1b\\")
		}
		return true
	}
	for i, colour := range []*string{&k.traits.Foreground, &k.traits.Background, &k.traits.Cursor} {
		if value, ok := strings.CutPrefix(token, "\x1b]1"+strconv.Itoa(i)+";"); ok {
			*colour = strings.TrimRight(value, "\a\x1b\\")
			return true
		}
	}
	return false
}
