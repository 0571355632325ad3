package wire

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Invocation is one run of the fake tmux. It is not JSON, which would cost
// every call its start-up time and could not carry bytes that are not UTF-8.
type Invocation struct {
	Argv, Env []string
	Dir       string
	// Size is that of the terminal on stdin, if there is one.
	Size Size
}

// Frame encodes the invocation as words with NULs between them.
func (inv Invocation) Frame() Frame {
	head := []string{strconv.Itoa(len(inv.Argv)), strconv.Itoa(inv.Size.Cols), strconv.Itoa(inv.Size.Rows), inv.Dir}
	return Frame{Kind: KindInvoke, Payload: []byte(strings.Join(slices.Concat(head, inv.Argv, inv.Env), "\x00"))}
}

// ParseInvocation decodes an invocation.
func ParseInvocation(f Frame) (Invocation, error) {
	words := strings.Split(string(f.Payload), "\x00")
	var numbers [3]int
	for i := range numbers {
		if i < len(words) {
			numbers[i], _ = strconv.Atoi(words[i])
		}
	}
	argc := numbers[0]
	if argc < 0 || argc > len(words)-4 {
		return Invocation{}, fmt.Errorf("%w: an invocation is cut short", ErrProtocol)
	}
	return Invocation{
		Dir: words[3], Argv: words[4 : 4+argc : 4+argc], Env: words[4+argc:],
		Size: Size{Cols: numbers[1], Rows: numbers[2]},
	}, nil
}

// ReadInvocation reads the frame that follows, which is an invocation.
func ReadInvocation(r io.Reader) (Invocation, error) {
	f, err := ReadFrame(r, nil)
	if err != nil {
		return Invocation{}, err
	}
	return ParseInvocation(f)
}
