package link

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"tethermux/internal/shared/fault"
)

// These end a whole connection.
var (
	// ErrProtocol means that the other side sent what no release of ours would.
	ErrProtocol = errors.New("protocol error")
	// ErrSilent means that nothing came for too long.
	ErrSilent = errors.New("the other side went silent")
	// ErrBacklog means that the other side stopped reading.
	ErrBacklog = errors.New("the other side stopped reading")
)

// Reason is a kind of failure on which a caller may branch. If a handler's error wraps one, so does the caller's.
type Reason string

func (r Reason) Error() string { return string(r) }

// Because returns an error that has the text and hint of cause, and also is r.
func (r Reason) Because(cause error) error { return reasoned{r, cause} }

const (
	// Lost means that the connection ended before the call did, so its outcome is unknown.
	Lost Reason = "the connection closed"
	// Cancelled means that one side gave the call up.
	Cancelled Reason = "the call was cancelled"
)

type reasoned struct {
	reason Reason
	cause  error
}

func (e reasoned) Error() string   { return e.cause.Error() }
func (e reasoned) Unwrap() []error { return []error{e.reason, e.cause} }

// lost returns the error of calls whose connection has ended for this cause.
func lost(cause error) error {
	for _, plain := range []error{io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, os.ErrClosed} {
		if errors.Is(cause, plain) {
			return Lost
		}
	}
	return Lost.Because(cause)
}

// maxFailureText is a few lines of a terminal.
const maxFailureText = 600

// failure is the payload of kindFail.
type failure struct {
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

func encodeFailure(err error) []byte {
	f := failure{Message: fault.Cut(err.Error(), maxFailureText), Hint: fault.Cut(fault.Hint(err), maxFailureText)}
	f.Reason, _ = errors.AsType[Reason](err)
	payload, _ := json.Marshal(f) // It holds only strings.
	return payload
}

// decodeFailure returns an error whose texts are safe to print.
func decodeFailure(payload []byte) error {
	var f failure
	if json.Unmarshal(payload, &f) != nil {
		return fmt.Errorf("%w: a failure is malformed", ErrProtocol)
	}
	err := fault.New(fault.Text(fault.Cut(f.Hint, maxFailureText)), "%s", fault.Text(fault.Cut(f.Message, maxFailureText)))
	if f.Reason == "" {
		return err
	}
	return Reason(fault.Short(string(f.Reason))).Because(err)
}
