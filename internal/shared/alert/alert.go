// Package alert turns changes of agent state into alerts for the user: one for each prompt, and few at a time.
package alert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

// CommandTimeout is how long a notifier may run.
const CommandTimeout = 30 * time.Second

// Rules are the part of [notify] that the daemon follows.
type Rules struct {
	On []agentstate.State `json:"on,omitempty"`
	// HostCommand runs on the host while nobody is attached.
	HostCommand []string `json:"host_command,omitempty"`
	// HostAfter is how long a prompt waits, while a user is attached, before HostCommand is told of it too.
	HostAfter time.Duration `json:"host_after,omitempty"`
	// Host is what the user calls the host.
	Host string `json:"host,omitempty"`
}

// Wants reports whether the host's command is to be given an alert.
func (r Rules) Wants(a Alert) bool {
	return len(r.HostCommand) > 0 && slices.Contains(r.On, a.Status.State)
}

// Event is what a notifier reads on its standard input.
type Event struct {
	Workspace string           `json:"workspace"`
	Host      string           `json:"host"`
	Pane      relay.SurfaceID  `json:"surface_id"`
	Name      string           `json:"name"`
	State     agentstate.State `json:"state"`
	Kind      agentstate.Kind  `json:"kind"`
	Message   string           `json:"message"`
	// Text is one line for a person.
	Text string `json:"text"`
	// Prompt is the id of what the pane asks. Answer is shell text for the host, to which a choice is added.
	Prompt string `json:"prompt,omitempty"`
	Answer string `json:"answer,omitempty"`
}

// Summary words the event without its workspace.
func (e Event) Summary() string {
	news := "is " + string(e.State.Known())
	switch {
	case e.State == agentstate.Error:
		news = "failed"
	case e.State == agentstate.Blocked && e.Kind == agentstate.Permission:
		news = "needs permission"
	case e.State == agentstate.Blocked:
		news = "needs you"
	}
	name := e.Pane.String()
	if e.Pane == relay.Lead {
		name = "lead"
	}
	line := cmp.Or(fault.Cut(e.Name, 50), name) + " " + news
	if e.Message != "" {
		line += ": " + e.Message
	}
	return fault.Text(line)
}

// Environment returns the variables that the host's command gets, so that it needs no JSON reader.
func (e Event) Environment() []string { return []string{"TETHERMUX_ALERT=" + e.Text} }

// JSON returns the event as one line.
func (e Event) JSON() []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // a phone shows the line as it is
	_ = encoder.Encode(e)        // it is plain data
	return line.Bytes()
}
