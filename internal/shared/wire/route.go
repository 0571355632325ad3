package wire

// Variables that hold a daemon's socket.
const (
	// SocketVariable is set in a workspace's panes and jobs.
	SocketVariable = "TETHERMUX_SOCKET"
	// ResumesVariable has the pid of a `tmux` whose call has moved from the daemon before. Every release must agree on it.
	ResumesVariable = "TETHERMUX_RESUMES"
	// DaemonVariable is set in the keeper and its daemon alone, where their descendants can find it.
	DaemonVariable = "TETHERMUX_DAEMON"
)

// Route is what a `tmux` client knows of the server that its call names.
type Route struct {
	// Socket is that server's.
	Socket string `json:"socket"`
	// Unnamed means that neither a flag nor $TMUX named it, so that it is tmux's default.
	Unnamed bool `json:"unnamed,omitempty"`
	// Sibling means that it is another workspace.
	Sibling bool `json:"sibling,omitempty"`
	// Answers means that something listens on Socket.
	Answers bool `json:"answers,omitempty"`
	// Real is the host's own tmux, if it has one, and Forced means that the caller asked for that.
	Real   string `json:"real,omitempty"`
	Forced bool   `json:"forced,omitempty"`
}
