// Package alert turns changes of agent state into alerts for the user: one for each prompt, and few at a time.
package alert

import (
	"bytes"
	"encoding/json"
	"time"

	"tethermux/internal/shared/agentstate"
	"tethermux/relay"
)

// CommandTimeout is how long a notifier may run.
const CommandTimeout = 30 * time.Second

// Rules are the part of [notify] that the daemon follows.
type Rules struct {
	On []agentstate.State `json:"on,omitempty"`
	// HostCommand runs on the host while nobody is attached.
	HostCommand []string `json:"host_command,omitempty"`
	// Host is what the user calls the host.
	Host string `json:"host,omitempty"`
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
}

// JSON returns the event as one line.
func (e Event) JSON() []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // a phone shows the line as it is
	_ = encoder.Encode(e)        // it is plain data
	return line.Bytes()
}
