package keeper

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"
)

// Greeting is how any two releases talk on a workspace's socket, whatever their protocols. So it too is a stored format:
// a line of GreetingStart and the fields, with a tab before each. The caller sends one, and gets one back.
//
// A caller that names a Program offers it as the next daemon. An answer with no Program says that the offer is taken
// up, and the connection then ends with the daemon. Any other answer describes the daemon that stays.
//
// A daemon also answers with its greeting, and does nothing else, if a call is in an earlier protocol than its own.
// A keeper that has no daemon answers every call that is no offer, with Protocol 0.
type Greeting struct {
	Protocol int
	Program  string
	// Release describes Program, as wire.Release.Text does.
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
	return []byte(strings.Join(fields, "\t") + "\n")
}

// ReadGreeting reads the only greeting of a connection.
func ReadGreeting(from io.Reader) (Greeting, error) {
	reader := bufio.NewReaderSize(from, maxGreeting)
	if first, err := reader.Peek(1); err == nil && first[0] != GreetingStart[0] {
		return Greeting{}, errors.New("the other end did not greet")
	}
	line, err := reader.ReadSlice('\n')
	if err != nil {
		return Greeting{}, err
	}
	fields := Message{Words: strings.Split(string(line[:len(line)-1]), "\t")}
	return Greeting{Protocol: fields.Number(1), Program: fields.Word(2), Release: fields.Word(3), Refusal: fields.Word(4)}, nil
}

// Ask sends a greeting, and returns the answer.
func (g Greeting) Ask(conn io.ReadWriter) (Greeting, error) {
	if _, err := conn.Write(g.Line()); err != nil {
		return Greeting{}, err
	}
	return ReadGreeting(conn)
}
