package wire

import (
	"strconv"
	"strings"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/link"
	"tethermux/relay"
)

// The user's commands. A daemon serves them on its link and after Join. Each has CallEvents, and names its pane
// by the user's word for it: an id, "lead" or a name.
var (
	FindPane = link.Method[string, relay.SurfaceID]{Name: "find", Class: link.Command}
	// Send types a text, at most once. It replies when the text is typed or, with Until, when that is met.
	Send = link.Method[SendRequest, Progress]{Name: "send", Class: link.Command, Limit: maxValue}
	Wait = link.Method[WaitRequest, Progress]{Name: "wait", Class: link.Command, Limit: maxValue}
	// AnswerPrompt replies once the agent has taken the answer. A daemon also serves it on its socket.
	AnswerPrompt = link.Method[AnswerRequest, link.Empty]{Name: "answer", Class: link.Command, Limit: maxValue}
	// Read has the pane's text as its bytes.
	Read      = link.Method[ReadRequest, link.Empty]{Name: "read", Class: link.Command}
	OpenShell = link.Method[ShellRequest, OpenedPane]{Name: "shell", Class: link.Command, Limit: maxValue}
	RunTmux   = link.Method[TmuxRequest, ExitCode]{Name: "tmux", Class: link.Command, Limit: maxEntry}
)

// Commands lists the user's commands, which a proxy passes on to its daemon.
func Commands() []link.Spec {
	return []link.Spec{
		link.Spec(FindPane), link.Spec(Send), link.Spec(Wait), link.Spec(AnswerPrompt), link.Spec(Read), link.Spec(OpenShell), link.Spec(RunTmux),
		link.Spec(Exec), link.Spec(SteerExec), link.Spec(DialPort), link.Spec(ListListeners),
	}
}

// MaxSend is the most text in one SendRequest.
const MaxSend = 512 << 10

// Target names a workspace and, unless it is empty, the daemon that is meant.
type Target struct {
	Name   string `json:"name"`
	Daemon string `json:"daemon,omitempty"`
}

// SendRequest is text to type.
type SendRequest struct {
	Pane  string `json:"pane"`
	Text  string `json:"text,omitempty"`
	Enter bool   `json:"enter,omitempty"`
	// Force types it at a blocked pane too.
	Force bool `json:"force,omitempty"`
	// Until has the states to wait for after the text, if any.
	Until []agentstate.State `json:"until,omitempty"`
	// Receipt goes into the entry of each change that the command makes, and shows the gate that it is the user's.
	Receipt string `json:"receipt"`
}

// Typed is what is typed, as it goes on record.
func (r SendRequest) Typed() string {
	if r.Enter {
		return r.Text + "\r"
	}
	return r.Text
}

// AnswerRequest is the user's answer to one prompt.
type AnswerRequest struct {
	Prompt string `json:"prompt"`
	// Choice is yes, no or the numbers of options, and Text a reason or a free answer.
	Choice  string `json:"choice"`
	Text    string `json:"text,omitempty"`
	Receipt string `json:"receipt,omitempty"`
}

// Typed is the answer as it goes on record.
func (r AnswerRequest) Typed() string {
	return strings.TrimSpace(r.Prompt + " " + r.Choice + " " + r.Text)
}

// These say who answered a prompt, unless a pane did.
const (
	CallerUser     = "user"     // a command on the user's machine
	CallerHost     = "host"     // a command on the host, outside every pane
	CallerKeyboard = "keyboard" // a terminal that shows the pane
)

// WaitRequest waits for one of the states in Until, or for output that Match matches.
type WaitRequest struct {
	Pane  string             `json:"pane"`
	Until []agentstate.State `json:"until,omitempty"`
	Match string             `json:"match,omitempty"`
	// Any waits for whichever pane comes first, and ignores Pane and From.
	Any bool `json:"any,omitempty"`
	// From is the first change of state that counts, even if the pane has moved on since. With zero, only the present state and later ones do.
	From uint64 `json:"from,omitempty"`
}

// Progress tells how a send or a wait has come along.
type Progress struct {
	Pane relay.SurfaceID `json:"pane"`
	// From is set in an event. It is the WaitRequest.From with which a wait that is cut off goes on.
	From uint64 `json:"from,omitempty"`
	// State is set in a reply, to the one that met the wait.
	State agentstate.State `json:"state,omitempty"`
	// Name is the pane's, in the reply to a wait for any.
	Name string `json:"name,omitempty"`
}

// ReadRequest asks for a pane's last lines or, with 0, its screen.
type ReadRequest struct {
	Pane  string `json:"pane"`
	Lines int    `json:"lines,omitempty"`
	ANSI  bool   `json:"ansi,omitempty"`
	// Last asks for the agent's last message instead.
	Last bool `json:"last,omitempty"`
}

// ShellRequest opens a login shell beside a pane, or beside the lead for NoSurface.
type ShellRequest struct {
	Beside  relay.SurfaceID `json:"beside"`
	Receipt string          `json:"receipt"`
}

// OpenedPane is a new pane. A proxy knows it once it has taken the entries up to Last.
type OpenedPane struct {
	Pane relay.SurfaceID `json:"pane"`
	Last uint64          `json:"last"`
}

// TmuxRequest is a tmux command line of the user's.
type TmuxRequest struct {
	Invocation Invocation `json:"invocation"`
	Receipt    string     `json:"receipt"`
}

// CallEvent is what a daemon tells its caller beside standard output, which is the stream's bytes. One field is set.
// The caller's bytes are its standard input, and its events are the Size of its terminal.
type CallEvent struct {
	Stderr []byte `json:"stderr,omitempty"`
	// WantStdin has the caller start to send its standard input. Most commands never ask, and leave it for the next program.
	WantStdin bool `json:"want_stdin,omitempty"`
	// EndStdin has the caller keep the rest of it for the next daemon.
	EndStdin bool `json:"end_stdin,omitempty"`
	// Raw says whether the caller's terminal shows a pane from now on.
	Raw      *bool     `json:"raw,omitempty"`
	Change   *Change   `json:"change,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
}

// Change is a request that the daemon has granted as the user's, for their command to put on record.
type Change struct {
	// Entry is the number of its entry, and Pane the one that it opens or selects.
	Entry uint64          `json:"entry"`
	Pane  relay.SurfaceID `json:"pane"`
	// Policy is the Rules.PolicyID that the daemon follows.
	Policy string `json:"policy,omitempty"`
	// Line is the request. That of Send has no text, unless the pane hides what is typed: it then has the text's length.
	Line []byte `json:"line"`
}

// ExitCode is the status with which a caller is to exit.
type ExitCode int

// HandOver is the ExitCode of a call that is the real tmux's to carry out.
const HandOver ExitCode = -1

// Again is the ExitCode of a call that goes on in the next daemon, once it is made again with ResumesVariable.
const Again ExitCode = -2

// MarshalBinary spares every tmux call the start-up of the JSON decoder.
func (code ExitCode) MarshalBinary() ([]byte, error) {
	return strconv.AppendInt(nil, int64(code), 10), nil
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (code *ExitCode) UnmarshalBinary(text []byte) error {
	n, err := strconv.Atoi(string(text))
	*code = ExitCode(n)
	return err
}
