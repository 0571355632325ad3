package wire

import "fmt"

// maxElements bounds the lists of one message, where two bytes can become a whole struct.
// A pane accounts for four at most: itself, its window and two nodes of a layout.
const maxElements = 1 << 16

// ParseFar decodes an untrusted frame of bounded size, since JSON can take many times its size in memory.
func ParseFar[T any](f Frame, limit int) (value T, err error) {
	if len(f.Payload) > limit {
		return value, fmt.Errorf("%w: a message of %d bytes", ErrProtocol, len(f.Payload))
	}
	if n := elements(f.Payload); n > maxElements {
		return value, fmt.Errorf("%w: a message with %d elements", ErrProtocol, n)
	}
	return Parse[T](f)
}

// elements counts the members of a JSON text's arrays, and one more for each empty array or object.
// A bracket, brace or comma outside a string starts an element or a key, and each key has a colon.
func elements(text []byte) (n int) {
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[', c == ',', c == '{':
			n++
		case c == ':':
			n--
		}
	}
	return n
}
