// Package keys reads what a terminal sends: keys in any encoding, pastes, and its own reports.
package keys

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	esc = 0x1b
	// MaxToken is longer than any key or answer, and bounds what is held back for the next read.
	MaxToken = 64

	// Modifier bits of the extended key encodings.
	modShift = 1
	modCtrl  = 4
	modLocks = 64 | 128
	// keyRelease is the kitty protocol's event type, and its codes from firstModifier to lastModifier are keys such as Ctrl.
	keyRelease    = 3
	firstModifier = 57441
	lastModifier  = 57454
)

// Decoder takes a terminal's input apart. The zero value is ready to use.
type Decoder struct {
	// Pasting is set between the marks of a paste.
	Pasting bool
	// With Probing, the answers to queries of the colours and the name are single tokens. With Runes, so is a UTF-8 character.
	Probing, Runes bool
}

// TokenLength returns the length of the first key or sequence, or 0 if the rest of it is still to come.
// What could be a key by itself, such as Escape, is never waited on.
func (d *Decoder) TokenLength(data []byte) int {
	head := data[:min(len(data), MaxToken)]
	var end int
	switch {
	case d.Pasting && (string(data) == "\x1b" || string(data) == "\x1b["):
		return 0 // it may be the end of the paste, which is sure to come
	case d.Runes && data[0] >= utf8.RuneSelf:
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
	case d.Probing && (data[1] == ']' && (data[2] == '1' || data[2] == '4') || data[1] == 'P' && data[2] == '>'):
		end = slices.IndexFunc(head, func(b byte) bool { return b == '\a' || b == '\\' }) + 1
	default:
		return 1
	}
	if end <= 0 && len(head) == MaxToken {
		return 1
	}
	return max(end, 0)
}

// Name returns what a person calls a control key, such as Ctrl-].
func Name(key byte) string { return "Ctrl-" + string(rune(key|0x40)) }

// Holds reports whether text, if a terminal pasted it unmarked, would read as a press of this control key.
func Holds(text []byte, key byte) bool {
	if bytes.IndexByte(text, esc) < 0 {
		return bytes.IndexByte(text, key) >= 0
	}
	for len(text) > 0 {
		var decoder Decoder // a new one, so that no paste mark in the text hides a key
		n := max(decoder.TokenLength(text), 1)
		found, kind := decoder.Decode(text[:n])
		if kind == Pressed && found == rune(key) {
			return true
		}
		text = text[n:]
	}
	return false
}

// Kind says what a token is.
type Kind int

// The kinds.
const (
	Pressed Kind = iota
	Idle         // a release, or a modifier by itself
	NotKey       // pasted text, or a report of the mouse or the focus
)

// Decode reads a key in any encoding. Control keys come back as their control bytes.
func (d *Decoder) Decode(token []byte) (rune, Kind) {
	body, isCSI := bytes.CutPrefix(token, []byte("\x1b["))
	switch text := string(body); {
	case isCSI && (text == "200~" || text == "201~"):
		d.Pasting = text == "200~"
		return 0, NotKey
	case d.Pasting, isCSI && (text == "I" || text == "O" || strings.HasPrefix(text, "<")):
		return 0, NotKey
	case !isCSI:
		key, _ := utf8.DecodeRune(token)
		return latinKey(key), Pressed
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
		return 0, Idle
	// Some terminals name the key with Shift applied, and some without.
	case modifiers&^modShift == modCtrl && (code == '^' || code == '6' || number(0, 1) == '^'):
		return '^' & 0x1f, Pressed
	case modifiers == modCtrl|modShift && (code == '_' || code == '-' || number(0, 1) == '_'):
		return '_' & 0x1f, Pressed
	// As without the protocol, Ctrl-4, 5 and 7 stand for the keys that need AltGr on many layouts.
	case modifiers == modCtrl && code >= '4' && code <= '7':
		return rune(code-'4'+'\\') & 0x1f, Pressed
	case modifiers == modShift && (number(0, 1) == '?' || code == '?' || code == '/' && number(0, 1) == 0):
		return '?', Pressed
	case modifiers == modCtrl && (code == ' ' || code >= '@' && code <= 'z'):
		return rune(code & 0x1f), Pressed
	case modifiers == 0 && (code >= ' ' || code == esc):
		return latinKey(rune(code)), Pressed
	}
	return -1, Pressed
}

// IsEscape reports whether input is the Escape key alone, in any encoding.
func IsEscape(input []byte) bool {
	var d Decoder
	if len(input) == 0 || d.TokenLength(input) != len(input) {
		return false
	}
	key, kind := d.Decode(input)
	return key == esc && kind == Pressed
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
