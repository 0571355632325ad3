package transcript

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"tethermux/internal/shared/agent"
	"tethermux/relay"
)

// What is the kind of an event.
type What string

// A call is followed by one of Ran, Failed and Refused, with the same Call.
const (
	Called  What = "called"
	Ran     What = "ran"
	Failed  What = "failed"
	Refused What = "refused"

	TurnEnded What = "turn_ended"
	APIError  What = "api_error"
	// Unread says in its Detail why calls may be missing.
	Unread What = "unread"
)

// Event is something that an agent did. Its texts are the agent's own, and are not redacted.
type Event struct {
	What What
	Pane relay.SurfaceID
	// Agent is a teammate's name, or "lead". Subagent is the type of the subagent that acted for it, if one did.
	Agent, Subagent string
	Session         string
	// Call is the id of a tool call. Input is the command, path or URL that it acts on.
	Call, Tool, Input string
	// By is who allowed or refused the call, if the transcript says.
	By     agent.Decider
	Detail string
}

const (
	leadName = "lead"
	// maxCalls bounds both the calls that wait for their result and the ids of those that have ended.
	maxCalls = 4096
	// maxWord bounds an id or a name, and maxError the text of an API error.
	maxWord  = 128
	maxError = 1024
)

// calls turns one process's records into events. A transcript tells of a call up to twice, and a rewritten one tells all again.
type calls struct {
	// Open are the calls that have no result yet, without their input.
	Open map[string]Event `json:"open,omitempty"`
	// ended and older are the ids of the latest calls and turns that are done with, in two generations.
	ended, older map[string]bool
}

func (c *calls) hasEnded(id string) bool { return c.ended[id] || c.older[id] }

func (c *calls) end(id string) {
	if c.ended == nil || len(c.ended) >= maxCalls {
		c.older, c.ended = c.ended, map[string]bool{}
	}
	c.ended[id] = true
	delete(c.Open, id)
}

// read appends a record's events. from says whose transcript it is in, and earlier that it is of an earlier run.
func (c *calls) read(events []Event, r *agent.Record, from Event, earlier bool) []Event {
	if from.Subagent != "" {
		from.Subagent = cmp.Or(word(r.Subagent), from.Subagent)
		from.Agent = cmp.Or(word(r.Agent), from.Agent) // a teammate that runs inside its lead
	}
	for _, block := range r.Calls() {
		id := word(block.ID)
		if _, open := c.Open[id]; open || id == "" || c.hasEnded(id) {
			continue
		}
		if earlier {
			c.end(id)
			continue
		}
		e := from
		e.What, e.Call, e.Tool = Called, id, word(block.Name)
		c.open(e)
		e.Input = block.Subject()
		events = append(events, e)
	}
	for _, result := range r.Results() {
		id := word(result.CallID)
		e, open := c.Open[id]
		if !open && (earlier || id == "" || c.hasEnded(id)) {
			continue
		}
		if !open {
			e = from
		}
		c.end(id)
		e.What, e.Call, e.By = outcome(result), id, result.By
		events = append(events, e)
	}
	if earlier || from.Subagent != "" {
		return events
	}
	return c.readEnding(events, r, from)
}

func (c *calls) open(e Event) {
	if c.Open == nil {
		c.Open = map[string]Event{}
	}
	if len(c.Open) < maxCalls {
		c.Open[e.Call] = e
	}
}

func outcome(result agent.Result) What {
	switch {
	case result.Refused:
		return Refused
	case result.Failed:
		return Failed
	}
	return Ran
}

func (c *calls) readEnding(events []Event, r *agent.Record, e Event) []Event {
	switch r.Ending() {
	case agent.NotEnded:
		return events
	case agent.Finished:
		e.What = TurnEnded
	case agent.Interrupted:
		e.What, e.Detail = TurnEnded, "it was interrupted"
	case agent.Failed:
		text := r.Text()
		e.What, e.Detail = APIError, text[:min(len(text), maxError)]
	}
	// Each block of a reply has a record of its own, with the same id and ending.
	if id := word(r.Message.ID); id != "" {
		if c.hasEnded(id) {
			return events
		}
		c.end(id)
	}
	return append(events, e)
}

// abandon returns the end of each call that its process has left without a result.
func (c *calls) abandon() (events []Event) {
	for _, id := range slices.Sorted(maps.Keys(c.Open)) {
		e := c.Open[id]
		e.What, e.Detail = Failed, "the agent ended first, so the result is not known"
		events = append(events, e)
	}
	c.Open = nil
	return events
}

// word bounds a text that is kept. It is copied, so that the rest of a long one can be freed.
func word(text string) string { return strings.Clone(text[:min(len(text), maxWord)]) }
