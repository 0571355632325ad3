package wire

import (
	"fmt"
	"io"

	"tethermux/authz"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
)

// Intent says what a link is for.
type Intent string

// The intents.
const (
	IntentAttach  Intent = "attach"  // attach; or, if nothing runs, start Hello.Launch
	IntentCollect Intent = "collect" // carry out kills and hand over an ended daemon's journal
	IntentPeek    Intent = "peek"    // copies of the journals, which the host keeps; then a KindStatus or a refusal
	IntentList    Intent = "list"
	IntentProbe   Intent = "probe"
	IntentSide    Intent = "side"  // a side connection to Hello.Name; see Order
	IntentWatch   Intent = "watch" // a KindStatus for each of Hello.Names, with its index as the stream, now and at each change
)

// Hello opens a link.
type Hello struct {
	Version int      `json:"version"`
	Intent  Intent   `json:"intent"`
	Name    string   `json:"name,omitempty"`
	Names   []string `json:"names,omitempty"`
	// Proxy identifies the near process. A reconnect also names its Daemon,
	// and is refused if another proxy has attached in between.
	Proxy  string `json:"proxy,omitempty"`
	Daemon string `json:"daemon,omitempty"`
	// Kills are carried out before anything else.
	Kills  []Kill  `json:"kills,omitempty"`
	Rules  Rules   `json:"rules"`
	Launch *Launch `json:"launch,omitempty"`
	// Claude is the program that a probe looks for, if not the usual one.
	Claude string `json:"claude,omitempty"`
	// Term is the near terminal's type, and Size its size; Viewer is set if it shows every pane.
	Term   string `json:"term,omitempty"`
	Size   Size   `json:"size"`
	Viewer bool   `json:"viewer,omitempty"`
	// Paced lets a long journal follow KindCaughtUp, each part once the last is acknowledged.
	Paced bool `json:"paced,omitempty"`
	// Debug turns the daemon's debug log on, until a later link comes without it.
	Debug bool `json:"debug,omitempty"`
}

// Rules are what the daemon follows until a later link brings others.
type Rules struct {
	Policy authz.Policy `json:"policy"`
	Redact redact.Rules `json:"redact"`
	Reads  bool         `json:"reads,omitempty"`
	Notify alert.Rules  `json:"notify,omitzero"`
	// Machine tells the user's machines apart. EndAlerts is set if this one's config has an empty host_command.
	Machine   string `json:"machine,omitempty"`
	EndAlerts bool   `json:"end_alerts,omitempty"`
}

// Launch is a workspace to start.
type Launch struct {
	Workspace relay.WorkspaceID `json:"workspace"`
	Spec      launch.Spec       `json:"spec"`
	// Exclusive makes it an error if the workspace is running already.
	Exclusive bool `json:"exclusive,omitempty"`
	// Names are the default names that the workspace may have, if the user chose none. See ReasonRename.
	Names []string `json:"names,omitempty"`
	// Restart starts Spec in a running workspace whose lead has failed.
	Restart bool `json:"restart,omitempty"`
	// Purpose is filled in on the host.
	Purpose Purpose `json:"purpose,omitzero"`
	// View is opened as FirstView before the lead can write.
	View *Open `json:"view,omitempty"`
}

// FirstView is the stream of Launch.View.
const FirstView = 1

// Welcome names the daemon at the far end.
type Welcome struct {
	Version   int               `json:"version"`
	Daemon    string            `json:"daemon"`
	Workspace relay.WorkspaceID `json:"workspace"`
	Created   bool              `json:"created,omitempty"`
	// PTY is the capability to run panes in pseudo-terminals.
	PTY bool `json:"pty"`
	// Account is the far user.
	Account string `json:"account,omitempty"`
	// Last is the number of the last entry so far, and Acknowledged that of the last that any proxy has on record.
	Last         uint64 `json:"last,omitempty"`
	Acknowledged uint64 `json:"acknowledged,omitempty"`
	// Held is what the workspace held before the entries that follow.
	Held     []Holding `json:"held"`
	Warnings []string  `json:"warnings,omitempty"`
	Features Features  `json:"features,omitempty"`
}

// Holding is one granted pane.
type Holding struct {
	Surface     relay.SurfaceID `json:"surface"`
	Maker       relay.SurfaceID `json:"maker"`
	Run         relay.Run       `json:"run"`
	Quarantined bool            `json:"quarantined,omitempty"`
}

// Reason says why a link was refused or ended.
type Reason string

// The reasons.
const (
	ReasonGone      Reason = "gone"      // no such daemon runs
	ReasonRunning   Reason = "running"   // an exclusive launch found one that does
	ReasonElsewhere Reason = "elsewhere" // a newer proxy has attached
	ReasonFailed    Reason = "failed"
	// ReasonUnreachable is a daemon that may well run, but is stuck or on another node. Another try may reach it.
	ReasonUnreachable Reason = "unreachable"
	// ReasonRename refuses a Launch that has Names. The message is the one to use, or empty to ask again.
	ReasonRename Reason = "rename"
)

// Refusal ends a link that is not wanted.
type Refusal struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message,omitempty"`
	Hint    string `json:"hint,omitempty"`
}

// Exit tells that the workspace has ended, or to a bridge that its pane has.
type Exit struct {
	Status int `json:"status"`
}

// Kill is the user's request to end one pane or, with NoSurface, all.
// Only the daemon that it names acts on it.
type Kill struct {
	Daemon  string          `json:"daemon"`
	Surface relay.SurfaceID `json:"surface"`
}

// KillVoid is the answer to a kill whose daemon no longer runs.
const KillVoid = "void"

// Status describes a running workspace.
type Status struct {
	Name        string            `json:"name"`
	Daemon      string            `json:"daemon"`
	Attached    bool              `json:"attached"`
	Started     int64             `json:"started"`
	Panes       []Pane            `json:"panes"`
	Quarantined []relay.SurfaceID `json:"quarantined,omitempty"`
	Purpose     Purpose           `json:"purpose,omitzero"`
	LeadFailed  bool              `json:"lead_failed,omitempty"`
	// In a listing, a workspace that could not be asked has NotAnswering, or the other Node that it runs on.
	NotAnswering bool   `json:"not_answering,omitempty"`
	Node         string `json:"node,omitempty"`
	// CrashLog is set in a listing for a workspace whose daemon crashed.
	CrashLog string `json:"crash_log,omitempty"`
	// Last is the number of the last entry so far.
	Last uint64 `json:"last,omitempty"`
	// Closed has the panes that closed last, oldest first.
	Closed   []Pane   `json:"closed,omitempty"`
	Features Features `json:"features,omitempty"`
	// Forwards is set by a proxy. From a host it means nothing.
	Forwards []Forward `json:"forwards,omitempty"`
}

// Size is a terminal's, in cells. Zero means that there is no terminal.
type Size struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// Open starts a view of a pane.
type Open struct {
	Surface relay.SurfaceID `json:"surface"`
	Size    Size            `json:"size"`
	// Since is how much history the viewer has already.
	Since  screen.Mark `json:"since"`
	Credit int         `json:"credit"`
	// Lead marks the proxy's own terminal, which outlives the pane. If it has been left
	// behind when the pane closes, it gets a final repaint of at most Overdraft bytes.
	Lead  bool       `json:"lead,omitempty"`
	Input InputStart `json:"input,omitzero"`
}

// Overdraft is how far a lead's view may exceed its credit. Others get MaxChunk.
const Overdraft = 2 << 20

// InputWindow is the most input of one view that may be on its way to the process.
const InputWindow = 1 << 20

// CheckIn is a bridge's first message to its proxy.
type CheckIn struct {
	Workspace relay.WorkspaceID `json:"workspace"`
	Surface   relay.SurfaceID   `json:"surface"`
	// Env holds the variables by which local multiplexers name a pane.
	Env map[string]string `json:"env"`
}

// Level says how a check came out.
type Level int

// The levels.
const (
	CheckOK Level = iota
	CheckWarn
	CheckFail
)

// Check is one line of the far half of `tethermux doctor`.
type Check struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	Level  Level  `json:"level"`
}

// Ask sends one frame, and decodes the answer, which must be of the given kind.
func Ask[T any](stream io.ReadWriter, question Frame, want Kind) (answer T, err error) {
	if err := WriteFrame(stream, question); err != nil {
		return answer, err
	}
	f, err := ReadFrame(stream, nil)
	if err != nil {
		return answer, err
	}
	if f.Kind != want {
		return answer, fmt.Errorf("%w: frame %d came, not %d", ErrProtocol, f.Kind, want)
	}
	return ParseFar[T](f, maxJSON)
}

// Purpose is what a workspace was started for. A default name belongs to one.
type Purpose struct {
	Kind launch.Kind `json:"kind"`
	// Dir is absolute, and has no symlinks.
	Dir string `json:"dir"`
}
