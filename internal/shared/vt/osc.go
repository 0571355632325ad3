package vt

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// MaxText bounds a title, a hyperlink or a notification. Browsers stop at about half of this for a URL.
const MaxText = 4096

// Command splits the data of an OSC into its number and the rest. The number is -1 if there is none.
func Command(data []byte) (number int, rest []byte) {
	head, rest := Field(data)
	return Number(head), rest
}

// Field cuts data at its first semicolon.
func Field(data []byte) (field, rest []byte) {
	field, rest, _ = bytes.Cut(data, []byte{';'})
	return field, rest
}

// Number returns the value of one to four decimal digits, and -1 for anything else.
func Number(digits []byte) int {
	if len(digits) == 0 || len(digits) > 4 {
		return -1
	}
	n := 0
	for _, b := range digits {
		if b < '0' || b > '9' {
			return -1
		}
		n = n*10 + int(b-'0')
	}
	return n
}

// IsText reports whether data is UTF-8 of at most MaxText bytes with no control character,
// so that no terminal can find the end of a string inside it.
func IsText(data []byte) bool {
	return len(data) <= MaxText && utf8.Valid(data) &&
		!bytes.ContainsFunc(data, func(r rune) bool { return r < ' ' || r >= del && r < 0xa0 })
}

// IsWebLink reports whether the "parameters;URI" of an OSC 8 opens a hyperlink that is safe to click.
// Other schemes, file: among them, would start a program of the far side's choosing on this one.
func IsWebLink(data []byte) bool {
	_, uri := Field(data)
	scheme, _, found := bytes.Cut(uri, []byte{':'})
	if !found || !IsText(data) {
		return false
	}
	switch string(bytes.ToLower(scheme)) {
	case "http", "https", "mailto":
		return true
	}
	return false
}

// IsColour reports whether spec has the form of an X11 colour: a name, #rrggbb or rgb:r/g/b.
func IsColour(spec []byte) bool {
	return len(spec) > 0 && len(spec) <= 64 && !bytes.ContainsFunc(spec, func(r rune) bool {
		letter := r|0x20 >= 'a' && r|0x20 <= 'z'
		return !letter && (r < '.' || r > ':') && r != '#' && r != ' '
	})
}

// The colours that OSC 10, 11 and 12 set are numbered after the 256 of the palette.
const (
	Foreground = 256 + iota
	Background
	CursorColour
)

// Colours calls visit for each colour that an OSC sets, asks for (spec is "?") or resets (spec
// is empty). It does nothing for an OSC that is about something else.
func Colours(number int, data []byte, visit func(slot int, spec []byte)) {
	var field, spec []byte
	set := func(slot int) {
		spec, data = Field(data)
		if slot >= 0 && (IsColour(spec) || string(spec) == "?") {
			visit(slot, spec)
		}
	}
	index := func() int {
		field, data = Field(data)
		if Number(field) > 255 {
			return -1
		}
		return Number(field)
	}
	switch number {
	case 4:
		for len(data) > 0 {
			set(index())
		}
	case 10, 11, 12:
		for slot := Foreground + number - 10; slot <= CursorColour; slot++ {
			set(slot)
		}
	case 104:
		for slot := 0; len(data) == 0 && slot < Foreground; slot++ {
			visit(slot, nil)
		}
		for len(data) > 0 {
			if slot := index(); slot >= 0 {
				visit(slot, nil)
			}
		}
	case 110, 111, 112:
		visit(Foreground+number-110, nil)
	}
}

// AppendColour appends the OSC that gives a slot a colour, or resets it if spec is empty.
func AppendColour(dst []byte, slot int, spec, terminator string) []byte {
	dst = append(dst, "\x1b]"...)
	switch {
	case slot >= Foreground && spec == "":
		dst = strconv.AppendInt(dst, int64(110+slot-Foreground), 10)
	case slot >= Foreground:
		dst = strconv.AppendInt(dst, int64(10+slot-Foreground), 10)
	case spec == "":
		dst = strconv.AppendInt(append(dst, "104;"...), int64(slot), 10)
	default:
		dst = strconv.AppendInt(append(dst, "4;"...), int64(slot), 10)
	}
	if spec != "" {
		dst = append(append(dst, ';'), spec...)
	}
	return append(dst, terminator...)
}
