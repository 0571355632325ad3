package wire

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Invocation is one run of a program, such as the fake tmux.
type Invocation struct {
	Argv, Env []string
	Dir       string
	// Size is that of the terminal on stdin, if there is one.
	Size Size
	// Route is nil unless a tmux call names another server than the workspace, or none.
	Route *Route
}

// fixedWords is the number of words before the arguments.
const fixedWords = 5

// MarshalBinary joins the words with NULs. JSON would cost every call its start-up time, and could not carry bytes that are not UTF-8.
func (inv Invocation) MarshalBinary() (data []byte, err error) {
	var route []byte
	if inv.Route != nil {
		route, err = json.Marshal(inv.Route)
	}
	head := []string{strconv.Itoa(len(inv.Argv)), strconv.Itoa(inv.Size.Cols), strconv.Itoa(inv.Size.Rows), inv.Dir, string(route)}
	return []byte(strings.Join(slices.Concat(head, inv.Argv, inv.Env), "\x00")), err
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (inv *Invocation) UnmarshalBinary(data []byte) error {
	words := strings.Split(string(data), "\x00")
	var numbers [3]int
	for i := range min(len(numbers), len(words)) {
		numbers[i], _ = strconv.Atoi(words[i])
	}
	if numbers[0] < 0 || numbers[0] > len(words)-fixedWords {
		return errors.New("an invocation is cut short")
	}
	end := fixedWords + numbers[0]
	*inv = Invocation{Dir: words[3], Argv: words[fixedWords:end:end], Env: words[end:], Size: Size{Cols: numbers[1], Rows: numbers[2]}}
	if words[4] == "" {
		return nil
	}
	return json.Unmarshal([]byte(words[4]), &inv.Route)
}

// MarshalJSON keeps every byte of an invocation that is part of another value.
func (inv Invocation) MarshalJSON() ([]byte, error) {
	data, err := inv.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

// UnmarshalJSON implements json.Unmarshaler.
func (inv *Invocation) UnmarshalJSON(text []byte) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return err
	}
	return inv.UnmarshalBinary(data)
}
