package wire

import "tethermux/internal/shared/launch"

// Hello asks to attach to a workspace or, if none runs, to start Launch.
type Hello struct {
	Name string `json:"name"`
	// Proxy identifies the near process. A reconnect also names its Daemon,
	// and is refused if another proxy has attached in between.
	Proxy  string  `json:"proxy"`
	Daemon string  `json:"daemon,omitempty"`
	Rules  Rules   `json:"rules"`
	Launch *Launch `json:"launch,omitempty"`
	// Release is near's. A daemon of an earlier one gives way to it.
	Release Release `json:"release"`
	// Collected is set once near has called Collect on this connection.
	Collected bool `json:"collected,omitempty"`
	// Term is the near terminal's type, and Size its size; Viewer is set if it shows every pane.
	Term   string `json:"term,omitempty"`
	Size   Size   `json:"size"`
	Viewer bool   `json:"viewer,omitempty"`
	// Debug turns the daemon's debug log on, until a later link comes without it.
	Debug bool `json:"debug,omitempty"`
}

// Exit tells that the workspace has ended.
type Exit struct {
	// Status is the lead's, and Last the number of the daemon's last entry.
	Status  int          `json:"status"`
	Last    uint64       `json:"last"`
	Screens []LastScreen `json:"screens,omitempty"`
	Death   *Death       `json:"death,omitempty"`
}

// Collection asks for what the daemons of a name have left.
type Collection struct {
	Name string `json:"name"`
	// Copy leaves everything on the host, and includes the journal of a daemon that runs with no proxy.
	Copy bool `json:"copy,omitempty"`
	// After is the last entry of Daemon that a copy need not have, unless it opens or closes a pane.
	Daemon string `json:"daemon,omitempty"`
	After  uint64 `json:"after,omitempty"`
	// Forget ends the telling of Leftovers.Death.
	Forget bool `json:"forget,omitempty"`
	// Prune deletes all else that ended daemons of the name have left, once their journals are on record.
	Prune bool `json:"prune,omitempty"`
}

// Leftovers is what Collect finds beside the journals.
type Leftovers struct {
	// Running describes the daemon that has the name, without its panes. It is nil if none does.
	Running *Status `json:"running,omitempty"`
	// Death is nil unless the last daemon of the name has died.
	Death   *Death       `json:"death,omitempty"`
	Screens []LastScreen `json:"screens,omitempty"`
}

// KillRequest is a Kill for the workspace of a name.
type KillRequest struct {
	Name string `json:"name"`
	Kill
}

// KillResult says how a kill went.
type KillResult struct {
	// Void is set if the daemon that it names no longer runs.
	Void bool `json:"void,omitempty"`
	// Last is as in Position.
	Last uint64 `json:"last,omitempty"`
	// Ended has the panes of a workspace that was ended whole, as they were just before. Only the link process sets it.
	Ended []Pane `json:"ended,omitempty"`
}

// ProbeRequest asks for the host's half of `tethermux doctor`.
type ProbeRequest struct {
	Term   string      `json:"term,omitempty"`
	Claude launch.Spec `json:"claude"`
}
