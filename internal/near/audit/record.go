// Package audit keeps a workspace's log: one JSON object a line, each chained to the one before.
package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"github.com/rs/zerolog"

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
	Ended       = "ended"
)

// Values of Record.What for a lifecycle record.
const (
	Connect    = "connect"
	Drop       = "drop"
	Attach     = "attach"
	Detach     = "detach"
	Quarantine = "quarantine"

	// The log writes these itself.
	rotated = "rotate"
	torn    = "torn"
)

// Created is the Detail of the Connect that started a daemon.
const Created = "created"

// Record is one line of the log. Fields that are zero are left out.
type Record struct {
	// V, Seq, Time and Prev are set by the log.
	V    int       `json:"v"`
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`

	Event       Event             `json:"event"`
	Workspace   string            `json:"workspace"`
	WorkspaceID relay.WorkspaceID `json:"workspace_id"`
	RequestID   string            `json:"request_id"`
	// Caller and SurfaceID hold what relay.SurfaceID.String gives, so that unset does not mean the lead.
	Caller    string       `json:"caller"`
	Argv      []string     `json:"argv"`
	Method    relay.Method `json:"method"`
	SurfaceID string       `json:"surface_id"`
	// Params is not read back.
	Params relay.Params `json:"-"`

	Decision  string     `json:"decision"`
	Code      relay.Code `json:"code"`
	DecidedBy string     `json:"decided_by"`
	Bridge    []string   `json:"bridge"`

	What   string `json:"what"`
	Status *int   `json:"status"`
	Detail string `json:"detail"`
	// Flag says why the record deserves a second look.
	Flag string `json:"flag"`

	// Daemon and Number identify the host's entry, and HostTime is when the host says it was made.
	Daemon     string    `json:"daemon"`
	Number     uint64    `json:"number"`
	Supersedes uint64    `json:"supersedes"`
	HostTime   time.Time `json:"host_time"`

	Prev string `json:"prev"`
}

// stored is a record as it is read.
type stored struct {
	Record
	Params json.RawMessage `json:"params"`
}

const (
	timeFormat = "2006-01-02T15:04:05.000000Z07:00"
	// maxLabel bounds a field that should hold an id or a word, whatever a host puts there.
	maxLabel = 256
)

// fields returns the redacted members of r, from "event" on, as a JSON object.
// This is the slow part of writing a record, and needs no lock.
func (r *Record) fields(redactor *redact.Redactor) []byte {
	var out bytes.Buffer
	logger := zerolog.New(&out)
	e := logger.Log()
	text := func(key, value string) {
		if value != "" {
			e.Str(key, value)
		}
	}
	id := func(key, value string) { text(key, value[:min(len(value), maxLabel)]) }
	label := func(key, value string) { id(key, redactor.Text(value)) }
	number := func(key string, value uint64) {
		if value != 0 {
			e.Uint64(key, value)
		}
	}

	id("event", string(r.Event))
	id("workspace", r.Workspace)
	id("workspace_id", string(r.WorkspaceID))
	label("request_id", r.RequestID)
	id("caller", r.Caller)
	if len(r.Argv) > 0 {
		e.Strs("argv", redactor.Argv(r.Argv))
	}
	if r.Method.Known() {
		id("method", string(r.Method))
	} else {
		label("method", string(r.Method))
	}
	id("surface_id", r.SurfaceID)
	if params := relay.EncodeParams(redactor.Params(r.Params)); params != nil {
		e.RawJSON("params", params)
	}
	id("decision", r.Decision)
	id("code", string(r.Code))
	id("decided_by", r.DecidedBy)
	if len(r.Bridge) > 0 {
		e.Strs("bridge", r.Bridge)
	}
	id("what", r.What)
	if r.Status != nil {
		e.Int("status", *r.Status)
	}
	if r.What == Connect && r.Detail == Created {
		text("detail", Created) // Resume looks for it, whatever the user's patterns match
	} else {
		text("detail", redactor.Text(r.Detail))
	}
	text("flag", redactor.Text(r.Flag))
	id("daemon", r.Daemon)
	number("number", r.Number)
	number("supersedes", r.Supersedes)
	// A year outside these could not be read back.
	if at := r.HostTime.UTC(); at.Year() > 1 && at.Year() <= 9999 {
		text("host_time", at.Format(timeFormat))
	}
	e.Send()
	return escapeUnsafe(bytes.TrimSpace(out.Bytes()))
}

// word is the record in one word.
func (r *Record) word() string {
	return cmp.Or(r.Decision, r.What, string(r.Event))
}
