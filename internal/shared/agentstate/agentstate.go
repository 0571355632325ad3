// Package agentstate works out what the program in a pane is doing. Its source is the program's own
// reports (OSC 7501, the Program Status Protocol), and otherwise its exit, its bell and its title.
package agentstate

import (
	"slices"

	"tethermux/internal/shared/fault"
)

// maxShown is how many characters of a message near keeps.
const maxShown = 512

// State is what a program is doing.
type State string

// The states.
const (
	Blocked State = "blocked"
	Error   State = "error"
	Done    State = "done"
	Working State = "working"
	Idle    State = "idle"
	Unknown State = "unknown"
)

// States lists every state, the most urgent first.
func States() []State { return []State{Blocked, Error, Done, Working, Idle, Unknown} }

// Rank is the state's place in States. Any other word ranks as Unknown.
func (s State) Rank() int {
	states := States()
	if i := slices.Index(states, s); i >= 0 {
		return i
	}
	return len(states) - 1
}

// Known returns s, or Unknown for a word that is not a state.
func (s State) Known() State { return States()[s.Rank()] }

// Kind says what a blocked program waits for.
type Kind string

// The kinds.
const (
	Permission Kind = "permission"
	Question   Kind = "question"
	Auth       Kind = "auth"
)

// Known returns k, or "" for a word that is not a kind.
func (k Kind) Known() Kind {
	if k == Permission || k == Question || k == Auth {
		return k
	}
	return ""
}

// Status is the state of one pane. The zero value is an unknown one.
type Status struct {
	State   State  `json:"state,omitempty"`
	Kind    Kind   `json:"kind,omitempty"`
	Message string `json:"message,omitempty"`
	// Since is when the state began, in Unix seconds.
	Since int64 `json:"since,omitempty"`
	// Change counts the pane's changes of state, so that a waiter can tell a new one from an old one.
	Change uint64 `json:"change,omitempty"`
	// Exited is set if the state is only what the exit status says.
	Exited bool `json:"exited,omitempty"`
}

// Clean returns a host's status with known words only, and with a message that is fit to show.
func (s Status) Clean() Status {
	if s.State.Known() == Unknown {
		s.State = ""
	}
	s.Kind = s.Kind.Known()
	s.Message = fault.Text(fault.Cut(s.Message, maxShown))
	return s
}

// Relayed reports whether the status only passes on another pane's prompt. Claude Code shows a
// teammate's dialog in the lead, which then reports these words while the teammate names the tool.
func (s Status) Relayed() bool { return s.State == Blocked && s.Message == "permission prompt" }
