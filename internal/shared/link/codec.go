package link

import (
	"encoding"
	"encoding/json"
	"fmt"
)

// maxElements bounds the lists of one value, where two bytes of JSON can become a whole struct.
// A pane accounts for four at most: itself, its window and two nodes of a layout.
const maxElements = 1 << 16

// Empty is the request or reply of a method that needs none.
type Empty struct{}

// encode uses JSON unless the type has a binary form, as those have that hold arbitrary bytes or that every tmux call sends.
func encode[T any](value T) []byte {
	var payload []byte
	var err error
	if binary, ok := any(value).(encoding.BinaryMarshaler); ok {
		payload, err = binary.MarshalBinary()
	} else {
		payload, err = json.Marshal(value)
	}
	if err != nil {
		panic(err) // Every type of the protocol is plain data.
	}
	return payload
}

// Decode reads an event that the other side has sent. The value does not refer to the payload.
func Decode[T any](payload []byte) (value T, err error) {
	if binary, ok := any(&value).(encoding.BinaryUnmarshaler); ok {
		err = binary.UnmarshalBinary(payload)
	} else {
		err = UnmarshalJSON(payload, &value)
	}
	if err != nil {
		return value, fmt.Errorf("%w: a malformed %T", ErrProtocol, value)
	}
	return value, nil
}

// UnmarshalJSON is json.Unmarshal for untrusted text. It refuses text whose value would take many times its size in memory.
func UnmarshalJSON[T any](text []byte, into *T) error {
	if n := countElements(text); n > maxElements {
		return fmt.Errorf("a value with %d elements", n)
	}
	return json.Unmarshal(text, into)
}

// countElements counts the members of a JSON text's arrays, and one more for each empty array or object.
// A bracket, brace or comma outside a string starts an element or a key, and each key has a colon.
func countElements(text []byte) (n int) {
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
