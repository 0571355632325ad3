// Package agentstate says what the program in a pane is doing, and reads the program's own reports of
// that (OSC 7501, the Program Status Protocol).
package agentstate

import (
	"slices"
	"strings"

	"tethermux/internal/shared/fault"
	"tethermux/relay"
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
	// Prompt is set if the pane is the one that asks. It is never changed, only replaced.
	Prompt *Prompt `json:"prompt,omitempty"`
	// Relayed is set if the pane is blocked only because it shows another pane's prompt.
	Relayed bool `json:"relayed,omitempty"`
}

// Meets reports whether the status is what a wait for these states wants. A turn that is done leaves the agent idle.
func (s Status) Meets(wanted []State) bool {
	return !s.Exited && (slices.Contains(wanted, s.State.Known()) || s.State == Done && slices.Contains(wanted, Idle))
}

// Clean returns a host's status with known words only, and with texts that are fit to show.
func (s Status) Clean() Status {
	if s.State.Known() == Unknown {
		s.State = ""
	}
	s.Kind = s.Kind.Known()
	s.Message = fault.Text(fault.Cut(s.Message, maxShown))
	if s.Prompt == nil || s.State != Blocked || !IsPromptID(s.Prompt.ID) {
		s.Prompt = nil
		return s
	}
	s.Prompt = s.Prompt.Rewrite(func(text string) string {
		lines := strings.Split(fault.Cut(text, MaxInput), "\n")
		for i, line := range lines {
			lines[i] = fault.Text(line)
		}
		return strings.Join(lines, "\n")
	})
	s.Prompt.Tool = fault.Short(s.Prompt.Tool)
	for i, choice := range s.Prompt.Choices {
		s.Prompt.Choices[i] = fault.Text(fault.Cut(choice, maxShown))
	}
	return s
}

// Redacted returns the status with redact applied to all its texts.
func (s Status) Redacted(redact func(string) string) Status {
	s.Message = redact(s.Message)
	if s.Prompt != nil {
		s.Prompt = s.Prompt.Rewrite(redact)
	}
	return s
}

const (
	// MaxInput is the longest input or detail of a prompt, in characters.
	MaxInput   = 64 << 10
	maxChoices = 32
)

// Prompt is one thing that an agent asks.
type Prompt struct {
	ID string `json:"id"`
	// Input is the command, path, URL or question. Both are empty if the request could not be read.
	Tool  string `json:"tool"`
	Input string `json:"input"`
	// Choices are empty until the dialog has been seen and recognised.
	Choices []string `json:"choices"`
	// Pane shows the dialog.
	Pane relay.SurfaceID `json:"pane"`
	// Detail is what else the dialog shows, such as a diff.
	Detail string `json:"detail,omitempty"`
}

// Rewrite returns a copy with change applied to each text but the id.
func (p Prompt) Rewrite(change func(string) string) *Prompt {
	choices := []string{}
	for _, choice := range p.Choices[:min(len(p.Choices), maxChoices)] {
		choices = append(choices, change(choice))
	}
	return &Prompt{ID: p.ID, Tool: change(p.Tool), Input: change(p.Input), Choices: choices, Pane: p.Pane, Detail: change(p.Detail)}
}

// IsPromptID reports whether a word has the form of a prompt's id, which is safe in any command line.
func IsPromptID(word string) bool {
	const longest = 24
	return word != "" && len(word) <= longest && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}
