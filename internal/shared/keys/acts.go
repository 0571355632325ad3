package keys

import (
	"bytes"
	"strconv"
)

// Bits of a mouse report's button number.
const (
	mouseButton = 3 // all set if no button is held
	mouseMotion = 32
	mouseWheel  = 64
)

// Act is what the user did to cause some input.
type Act int

// The acts.
const (
	NoAct Act = iota
	Click
	Key // A paste counts as a key.
)

// FindAct returns Key if a terminal's input has a key or a paste, and else Click if it has a click.
// The host can have the terminal report much else, such as the focus or a pointer that passes by.
func FindAct(data []byte) Act {
	found := NoAct
	for decoder := (Decoder{}); len(data) > 0; {
		n := max(decoder.TokenLength(data), 1)
		token := data[:n]
		data = data[n:]
		_, kind := decoder.Decode(token)
		switch {
		case string(token) == "\x1b[M" && len(data) >= 3: // the button and the place follow as bytes
			if isClick(int(data[0]) - ' ') {
				found = Click
			}
			data = data[3:]
		case bytes.HasPrefix(token, []byte("\x1b[<")):
			number, _, _ := bytes.Cut(token[3:], []byte(";"))
			if button, err := strconv.Atoi(string(number)); err == nil && isClick(button) {
				found = Click
			}
		case bytes.HasPrefix(token, []byte("\x1b[?")): // a report, as of the colour scheme
		case kind == Pressed || decoder.Pasting:
			return Key
		}
	}
	return found
}

// isClick counts a drag too, which is how text is selected.
func isClick(button int) bool {
	hovers := button&mouseMotion != 0 && button&mouseButton == mouseButton
	return !hovers && button&mouseWheel == 0
}
