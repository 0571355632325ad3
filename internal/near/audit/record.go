// Package audit keeps a workspace's log: one JSON object a line, each chained to the one before.
package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"tethermux/authz"
	"tethermux/internal/shared/redact"
	"tethermux/relay"
)

// Version is the format of the records that this program writes.
const Version = 1

// Event is the kind of a record.
type Event string

// The events.
const (
	Decision  Event = "decision"
	Outcome   Event = "outcome"
	Lifecycle Event = "lifecycle"
	// Tool is an agent's tool call or its end, on the host's word.
	Tool Event = "tool"
)

// Values of Record.Decision.
const (
	Allow = "allow"
	Deny  = "deny"
)

// Values of Record.DecidedBy.
const (
	ByProxy = "proxy"
	ByHost  = "host"
)

// Values of Record.What for an outcome.
const (
	Started     = "started"
	Failed      = "failed"
	Exited      = "exited"
	Closed      = "closed"
	Killed      = "killed"
	Unsupported = "unsupported"
	Superseded  = "superseded"
	Confirmed   = "confirmed" // The host has taken a request of the user's.
	Ended       = "ended"
	// Prompt is an agent that waits for an answer, and Answered is the end of that.
	Prompt   = "prompt"
	Answered = "answered"
	// An agent's turn ends by itself, or with an error of its model's API.
	TurnEnded = "turn_ended"
	APIError  = "api_error"
	// Unread is a transcript that the host cannot find or read.
	Unread = "unread"
)

// Values of Record.What for a tool call, beside Failed.
const (
	Called  = "called"
	Ran     = "ran"
	Refused = "refused"
)

// Values of Record.What for a lifecycle record.
const (
	Connect    = "connect"
	Drop       = "drop"
	Attach     = "attach"
	Detach     = "detach"
	Quarantine = "quarantine"
	// Adopt is a pane that a proxy took over on the host's word.
	Adopt = "adopt"
	// Gap stands for entries of the host that the log lacks.
	Gap = "gap"
	// Gone is a workspace that ended without the host telling how.
	Gone = "gone"
	// NewPolicy is a saved config that took effect, or with a Flag one that could not.
	NewPolicy = "policy"

	// The log writes these itself.
	rotated = "rotate"
	torn    = "torn"
)

// Created is the Detail of the Connect that started a daemon.
const Created = "created"

// Record is one line of the log. Fields that are zero are left out.
type Record struct {
	// V, Seq, Time and Prev are set by the log, and must be zero in a record that is appended.
	V    int       `json:"v,omitempty"`
	Seq  uint64    `json:"seq,omitempty"`
	Time time.Time `json:"time,omitzero"`

	Event       Event             `json:"event,omitempty"`
	Workspace   string            `json:"workspace,omitempty"`
	WorkspaceID relay.WorkspaceID `json:"workspace_id,omitempty"`
	Origin
	RequestID string `json:"request_id,omitempty"`
	// Caller and SurfaceID hold what relay.SurfaceID.String gives, so that unset does not mean the lead. Caller may be User.
	Caller    string       `json:"caller,omitempty"`
	Argv      []string     `json:"argv,omitempty"`
	Method    relay.Method `json:"method,omitempty"`
	SurfaceID string       `json:"surface_id,omitempty"`
	// Params is written, and RawParams is read back.
	Params    relay.Params    `json:"-"`
	RawParams json.RawMessage `json:"params,omitempty"`

	Decision  string     `json:"decision,omitempty"`
	Code      relay.Code `json:"code,omitempty"`
	DecidedBy string     `json:"decided_by,omitempty"`
	Bridge    []string   `json:"bridge,omitempty"`

	// Agent made a call to Tool, itself or through a Subagent of that type. Input is what the call acts on.
	Agent    string `json:"agent,omitempty"`
	Subagent string `json:"subagent,omitempty"`
	Session  string `json:"session,omitempty"`
	Tool     string `json:"tool,omitempty"`
	Input    string `json:"input,omitempty"`
	// ApprovedBy or RefusedBy is "rule", "hook" or "person".
	ApprovedBy string `json:"approved_by,omitempty"`
	RefusedBy  string `json:"refused_by,omitempty"`

	What   string `json:"what,omitempty"`
	Status *int   `json:"status,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Flag says why the record deserves a second look.
	Flag string `json:"flag,omitempty"`

	// Count is the number of like records that this one, the last of them, stands for. They came between From and Until.
	// For a gap, those are the stretch of time in which records are missing.
	Count uint64    `json:"count,omitempty"`
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`

	// Rules is set by the log, in the records that spell out Origin's policy.
	Rules *authz.Policy `json:"rules,omitempty"`

	// Daemon and Number identify the host's entry, and HostTime is when the host says it was made.
	Daemon     string    `json:"daemon,omitempty"`
	Number     uint64    `json:"number,omitempty"`
	Supersedes uint64    `json:"supersedes,omitempty"`
	HostTime   time.Time `json:"host_time,omitzero"`

	Prev string `json:"prev,omitempty"`
}

const (
	timeFormat = "2006-01-02T15:04:05.000000Z07:00"
	// maxLabel bounds a field that should hold an id or a word, whatever a host puts there.
	maxLabel = 256
)

// fields returns the redacted members of r, from "event" on, as a JSON object.
// This is the slow part of writing a record, and needs no lock.
func (r Record) fields(redactor *redact.Redactor) []byte {
	r = r.redacted(redactor)
	for _, label := range []*string{
		(*string)(&r.Event), &r.Workspace, (*string)(&r.WorkspaceID), &r.RequestID, &r.Caller, (*string)(&r.Method),
		&r.SurfaceID, &r.Decision, (*string)(&r.Code), &r.DecidedBy, &r.What, &r.Daemon, &r.Host, &r.Account,
		&r.Agent, &r.Subagent, &r.Session, &r.Tool, &r.ApprovedBy, &r.RefusedBy,
	} {
		*label = (*label)[:min(len(*label), maxLabel)]
	}
	if r.Event == Lifecycle && (r.What == Connect || r.What == NewPolicy || r.What == rotated) {
		r.Rules = r.rules
	}
	r.From = storable(r.From)
	r.Until = storable(r.Until)
	line := struct {
		Record
		HostTime string `json:"host_time,omitempty"`
	}{Record: r}
	if at := storable(r.HostTime); !at.IsZero() {
		line.HostTime = at.Format(timeFormat)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(line) // No field can fail to encode, and the log refuses an empty record.
	return escapeUnsafe(bytes.TrimSpace(out.Bytes()))
}

// storable returns a time in UTC, or the zero time for a year that could not be read back.
func storable(at time.Time) time.Time {
	if at = at.UTC(); at.Year() <= 1 || at.Year() > 9999 {
		return time.Time{}
	}
	return at.Truncate(time.Microsecond)
}

// Refused returns the outcome of an act that is on record as allowed, and then did not go ahead.
func (r Record) Refused(cause error) Record {
	return Record{
		Event: Outcome, What: Failed, Detail: "it was refused after all: " + cause.Error(),
		Workspace: r.Workspace, WorkspaceID: r.WorkspaceID, Origin: r.Origin,
		RequestID: r.RequestID, Caller: r.Caller, Method: r.Method, SurfaceID: r.SurfaceID,
	}
}

func (r Record) redacted(redactor *redact.Redactor) Record {
	for _, text := range []*string{&r.RequestID, &r.Host, &r.Account, &r.Flag, &r.Agent, &r.Subagent, &r.Session, &r.Tool, &r.Input} {
		*text = redactor.Text(*text)
	}
	r.Argv = redactor.Argv(r.Argv)
	r.RawParams = relay.EncodeParams(redactor.Params(r.Params))
	if r.What == Answered { // It is then an option's label.
		r.Decision = redactor.Text(r.Decision)
	}
	if !r.Method.Known() {
		r.Method = relay.Method(redactor.Text(string(r.Method)))
	}
	// Resume and Verify read these details, whatever the user's patterns match.
	if r.What != rotated && (r.What != Connect || r.Detail != Created) {
		r.Detail = redactor.Text(r.Detail)
	}
	return r
}

// word is the record in one word.
func (r *Record) word() string {
	return cmp.Or(r.What, r.Decision, string(r.Event))
}
