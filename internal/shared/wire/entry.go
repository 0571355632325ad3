package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"tethermux/internal/shared/link"
	"tethermux/relay"
)

// What is the kind of an entry.
type What string

const (
	// Asked is a request that waits for the proxy's verdict.
	Asked What = "asked"
	// Decided is a request that the daemon has allowed or denied itself.
	Decided What = "decided"
	// Relayed is a request that got its verdict, and Withdrawn holds the number of one that got none.
	Relayed   What = "relayed"
	Withdrawn What = "withdrawn"
	// Live is no entry. It says that the daemon has sent all that it has up to this number, and sends later ones as they are made.
	Live What = "live"
)

// Outcomes.
const (
	Started     What = "started"
	Failed      What = "failed"
	Exited      What = "exited"
	Closed      What = "closed"
	Killed      What = "killed"
	Unsupported What = "unsupported"
	Saved       What = "saved"     // a file was written
	Server      What = "server"    // a private server started, or calls went to a real one
	Ended       What = "ended"     // the workspace, with the lead's status
	Restarted   What = "restarted" // the daemon died, with this status, and another took its place
	Upgraded    What = "upgraded"  // it gave way to a later release
	Prompt      What = "prompt"    // an agent waits for an answer
	Answered    What = "answered"  // it waits no longer
)

// Entry is something for the audit log. A daemon numbers its entries, and sends each
// again on every link until it is acknowledged.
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
	// Receipt names the command of the user's own that made the request.
	Receipt string `json:"receipt,omitempty"`
	// Line is the request. It follows the JSON as it is, so that the proxy decodes what the caller sent.
	Line []byte `json:"-"`

	Status *int   `json:"status,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Outside is set if calls went to a real tmux, which the gate does not see.
	Outside bool `json:"outside,omitempty"`
	// Deed is set if an agent's transcript tells of this. What is then a word of the audit log's, and RequestID a tool call's id.
	Deed *Deed `json:"deed,omitempty"`
	// AnsweredBy and Decision are set for Answered, as far as they are known. AnsweredBy is a pane's id, or one of the Caller words.
	AnsweredBy string `json:"answered_by,omitempty"`
	Decision   string `json:"decision,omitempty"`
	// Policy is the Rules.PolicyID that the daemon followed.
	Policy string `json:"policy,omitempty"`
}

// Deed is what an agent did. Its texts are redacted.
type Deed struct {
	Agent    string `json:"agent,omitempty"`
	Subagent string `json:"subagent,omitempty"`
	Session  string `json:"session,omitempty"`
	Tool     string `json:"tool,omitempty"`
	Input    string `json:"input,omitempty"`
	// By is who allowed or refused a call.
	By string `json:"by,omitempty"`
}

// MarshalBinary returns the entry as a line of JSON, followed by its Line.
func (e Entry) MarshalBinary() ([]byte, error) {
	head, err := json.Marshal(e)
	return slices.Concat(head, []byte{'\n'}, e.Line), err
}

// Withdraw returns what stands in the journal for a request that got no verdict.
func (e Entry) Withdraw() Entry {
	return Entry{Number: e.Number, What: Withdrawn, Made: e.Made, Caller: relay.NoSurface, Surface: relay.NoSurface}
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (e *Entry) UnmarshalBinary(data []byte) error {
	head, line, _ := bytes.Cut(data, []byte{'\n'})
	*e = Entry{Caller: relay.NoSurface, Surface: relay.NoSurface, Line: bytes.Clone(line)}
	return link.UnmarshalJSON(head, e)
}

// Verdict answers an entry that asks: with a denial, or with the plan's pane and run.
type Verdict struct {
	Number  uint64          `json:"number"`
	Denial  *relay.Error    `json:"denial,omitempty"`
	Surface relay.SurfaceID `json:"surface"`
	Run     relay.Run       `json:"run"`
}

// MaxAsks is how many requests may wait for their verdicts at once.
const MaxAsks = 64

// JournalRequest starts a journal.
type JournalRequest struct {
	// Ended describes the daemon, unless it is the one that the link is attached to.
	Ended *Welcome `json:"ended,omitempty"`
}

// Answer is what a proxy says to a journal.
type Answer struct {
	Verdict *Verdict `json:"verdict,omitempty"`
	// Acknowledged is the entry up to which all are synced to the audit log.
	Acknowledged uint64 `json:"acknowledged,omitempty"`
	// Quarantine has panes that the host started against the policy.
	Quarantine []relay.SurfaceID `json:"quarantine,omitempty"`
	// LogFull says that the audit log has become full, or has room again.
	LogFull *bool `json:"log_full,omitempty"`
}

// Position names the last entry so far. A proxy that has taken it knows all that the daemon had done by then.
type Position struct {
	Last uint64 `json:"last"`
}
