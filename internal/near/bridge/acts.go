package bridge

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

// act is what the user did to cause some input.
type act int

const (
	noAct act = iota
	clickAct
	keyAct // or a paste
)

// findAct returns keyAct if a terminal's input has a key or a paste, and else clickAct if it has a click.
// The host can have the terminal report much else, such as the focus or a pointer that passes by.
func findAct(data []byte) act {
	found := noAct
	for decoder := (keyboard{}); len(data) > 0; {
		n := max(decoder.tokenLength(data), 1)
		token := data[:n]
		data = data[n:]
		_, kind := decoder.decode(token)
		switch {
		case string(token) == "\x1b[M" && len(data) >= 3: // the button and the place follow as bytes
			if isClick(int(data[0]) - ' ') {
				found = clickAct
			}
			data = data[3:]
		case bytes.HasPrefix(token, []byte("\x1b[<")):
			number, _, _ := bytes.Cut(token[3:], []byte(";"))
			if button, err := strconv.Atoi(string(number)); err == nil && isClick(button) {
				found = clickAct
			}
		case bytes.HasPrefix(token, []byte("\x1b[?")): // a report, as of the colour scheme
		case kind == pressed || decoder.pasting:
			return keyAct
		}
	}
	return found
}

// isClick counts a drag too, which is how text is selected.
func isClick(button int) bool {
	hovers := button&mouseMotion != 0 && button&mouseButton == mouseButton
	return !hovers && button&mouseWheel == 0
}
