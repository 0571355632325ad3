package wire

import (
	"tethermux/authz"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/redact"
	"tethermux/relay"
)

// Rules are what the daemon follows until a later link brings others.
type Rules struct {
	Policy authz.Policy `json:"policy"`
	// PolicyID is how the audit log names Policy, and Setter is the machine that gave it.
	PolicyID string       `json:"policy_id,omitempty"`
	Setter   string       `json:"setter,omitempty"`
	Redact   redact.Rules `json:"redact"`
	// NoTools turns off the recording of agents' tool calls.
	NoTools bool        `json:"no_tools,omitempty"`
	Reads   bool        `json:"reads,omitempty"`
	Notify  alert.Rules `json:"notify,omitzero"`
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
	// Names are the default names that the workspace may have, if the user chose none. See Misnamed.
	Names []string `json:"names,omitempty"`
	// Restart starts Spec in a running workspace whose lead has failed.
	Restart bool `json:"restart,omitempty"`
	// Purpose is filled in on the host.
	Purpose Purpose `json:"purpose,omitzero"`
	// Viewed says that a view of the lead follows at once, for which its output is to wait.
	Viewed bool `json:"viewed,omitempty"`
}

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
	Held     []HeldPane `json:"held"`
	Warnings []string   `json:"warnings,omitempty"`
	// Restarted is set if the launch has taken the place of a failed lead.
	Restarted bool `json:"restarted,omitempty"`
	// Now is the host's time, in Unix seconds.
	Now int64 `json:"now,omitempty"`
	// AheadKey is the public key for SealAhead.
	AheadKey []byte `json:"ahead_key,omitempty"`
}

// HeldPane is one granted pane.
type HeldPane struct {
	Surface     relay.SurfaceID `json:"surface"`
	Maker       relay.SurfaceID `json:"maker"`
	Run         relay.Run       `json:"run"`
	Quarantined bool            `json:"quarantined,omitempty"`
}

// Kill is the user's request to end one pane or, with NoSurface, all.
// Only the daemon that it names acts on it.
type Kill struct {
	Daemon  string          `json:"daemon"`
	Surface relay.SurfaceID `json:"surface"`
}

// Death is an end that nobody asked for. A host tells of it until the name is started again or killed.
type Death struct {
	Daemon string `json:"daemon"`
	// At is in Unix seconds, by the host's clock. If the daemon could not tell, it is its last sign of life.
	At int64 `json:"at"`
	// Why is a clause, such as "the host restarted".
	Why string `json:"why"`
}

// Status describes a running workspace.
type Status struct {
	Name        string            `json:"name"`
	Daemon      string            `json:"daemon"`
	Attached    bool              `json:"attached"`
	Panes       []Pane            `json:"panes"`
	Quarantined []relay.SurfaceID `json:"quarantined,omitempty"`
	Purpose     Purpose           `json:"purpose,omitzero"`
	LeadFailed  bool              `json:"lead_failed,omitempty"`
	// In a listing, a workspace that could not be asked has NotAnswering, Older, or the other Node that it runs on.
	Older        bool   `json:"older,omitempty"`
	NotAnswering bool   `json:"not_answering,omitempty"`
	Node         string `json:"node,omitempty"`
	// Death is set in a listing and a watch, with only Name and Daemon, for a workspace that has died.
	Death *Death `json:"death,omitempty"`
	// Release is that of the daemon.
	Release Release `json:"release,omitzero"`
	// Last is the number of the last entry so far.
	Last uint64 `json:"last,omitempty"`
	// Program is the path of the host binary, which takes an answer there.
	Program string `json:"program,omitempty"`
	// Closed has the panes that closed last, oldest first.
	Closed []Pane `json:"closed,omitempty"`
	// Now is the host's time, in Unix seconds.
	Now int64 `json:"now,omitempty"`
	// Forwards is set by a proxy. From a host it means nothing.
	Forwards []Forward `json:"forwards,omitempty"`
}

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

// Purpose is what a workspace was started for. A default name belongs to one.
type Purpose struct {
	Kind launch.Kind `json:"kind"`
	// Dir is absolute, and has no symlinks.
	Dir string `json:"dir"`
}

// Localize moves the status's times to this machine's clock. The status must have only just come from its host.
func (s *Status) Localize() {
	skew := Skew(s.Now)
	s.Now = 0
	for _, panes := range [][]Pane{s.Panes, s.Closed} {
		for i := range panes {
			panes[i].Shift(skew)
		}
	}
}
