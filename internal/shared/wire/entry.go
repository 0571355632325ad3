package wire

import (
	"bytes"
	"time"

	"tethermux/relay"
)

// What is the kind of an entry.
type What string

const (
	// Asked is a request that waits for the proxy's verdict.
	Asked What = "asked"
	// Decided is a request that the daemon has allowed or denied itself.
	Decided What = "decided"
)

// Outcomes.
const (
	Started     What = "started"
	Failed      What = "failed"
	Exited      What = "exited"
	Closed      What = "closed"
	Killed      What = "killed"
	Unsupported What = "unsupported"
	Saved       What = "saved"    // a file was written
	Server      What = "server"   // a private server started, or calls went to a real one
	Ended       What = "ended"    // the workspace, with the lead's status
	Prompt      What = "prompt"   // an agent waits for an answer
	Answered    What = "answered" // it waits no longer
)

// Entry is something for the audit log. A daemon numbers its entries, and sends each
// again on every link until it is acknowledged, except that one which asks is sent once.
type Entry struct {
	Number uint64 `json:"number"`
	What   What   `json:"what"`
	// Made is known only to the daemon, which sends it as Time with entries that come from the journal.
	Made      time.Time       `json:"-"`
	Time      time.Time       `json:"time,omitzero"`
	RequestID string          `json:"request_id,omitempty"`
	Method    relay.Method    `json:"method,omitempty"`
	Caller    relay.SurfaceID `json:"caller"`
	Surface   relay.SurfaceID `json:"surface"`
	Argv      []string        `json:"argv,omitempty"`

	// Next is the id that the daemon would give a new pane.
	Next relay.SurfaceID `json:"next"`
	// Supersedes is the number under which this request got no verdict.
	Supersedes uint64       `json:"supersedes,omitempty"`
	Denial     *relay.Error `json:"denial,omitempty"`
	// Receipt says that the request is the user's own, and is on record already; see Approval.
	Receipt string `json:"receipt,omitempty"`
	// Line is the request. It follows the JSON as it is, so that the proxy decodes what the caller sent.
	Line []byte `json:"-"`

	Status *int   `json:"status,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Outside is set if calls went to a real tmux, which the gate does not see.
	Outside bool `json:"outside,omitempty"`
}

// Frame encodes the entry.
func (e Entry) Frame() Frame {
	f := Message(KindEntry, 0, e)
	f.Payload = append(append(f.Payload, '\n'), e.Line...)
	return f
}

// ParseEntry decodes an entry. Its Line shares the frame's payload.
func ParseEntry(f Frame) (Entry, error) {
	head, line, _ := bytes.Cut(f.Payload, []byte{'\n'})
	e := Entry{Caller: relay.NoSurface, Surface: relay.NoSurface, Line: line}
	err := parseInto(f.Kind, head, &e)
	return e, err
}

// Verdict answers an entry that asks: with a denial, or with the plan's pane and run.
type Verdict struct {
	Number  uint64          `json:"number"`
	Denial  *relay.Error    `json:"denial,omitempty"`
	Surface relay.SurfaceID `json:"surface"`
	Run     relay.Run       `json:"run"`
}
