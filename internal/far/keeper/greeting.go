package keeper

import (
	"errors"
	"io"
	"strconv"
	"strings"
)

// Greeting is the first line on every connection to a workspace's socket. Whoever listens there may be of another
// release than the caller, so this too is a stored format: GreetingStart and then the fields, with a tab before each.
//
// A caller that gives only a Protocol goes straight on in that protocol. It is answered, and then cut off, only if the
// daemon speaks another. A caller that names a Program offers it as the next daemon, and is answered unless that is taken up.
// A keeper that has no daemon answers with Protocol 0.
type Greeting struct {
	Protocol int
	Program  string
	// Release describes Program. It has no tab.
	Release string
	// Refusal, in the answer to an offer, says why that program could not take over.
	Refusal string
}

// GreetingStart has a first byte with which no other message on the socket starts.
const GreetingStart = "tethermux"

const maxGreeting = 16 << 10

// Line encodes the greeting.
func (g Greeting) Line() []byte {
	fields := []string{GreetingStart, strconv.Itoa(g.Protocol), g.Program, g.Release, strings.Join(strings.Fields(g.Refusal), " ")}
	return []byte(strings.TrimRight(strings.Join(fields, "\t"), "\t") + "\n")
}

// ReadGreeting reads a greeting, and not a byte more.
func ReadGreeting(from io.Reader) (Greeting, error) {
	// The first read takes the shortest greeting whole, since every tmux call sends that.
	line := make([]byte, len(GreetingStart+"\t0\n"))
	_, err := io.ReadFull(from, line)
	if err == nil && !strings.HasPrefix(string(line), GreetingStart) {
		return Greeting{}, ErrNoGreeting
	}
	for err == nil && line[len(line)-1] != '\n' && len(line) < maxGreeting {
		line = append(line, 0)
		_, err = io.ReadFull(from, line[len(line)-1:])
	}
	if err != nil {
		return Greeting{}, err
	}
	fields := Message{Words: strings.Split(strings.TrimSuffix(string(line), "\n"), "\t")}
	return Greeting{Protocol: fields.Number(1), Program: fields.Word(2), Release: fields.Word(3), Refusal: fields.Word(4)}, nil
}

// ErrNoGreeting means that the other end is no program of ours.
var ErrNoGreeting = errors.New("the other end did not greet")
