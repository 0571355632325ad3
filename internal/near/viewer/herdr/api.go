package herdr

// minProtocol is herdr 0.8.2's. Later ones only add fields, which are ignored.
const minProtocol = 20

type request struct {
	ID     string `json:"id"`
	Method string `json:"method"`
	Params params `json:"params"`
}

// params has the fields of every method used.
type params struct {
	PaneID      string `json:"pane_id,omitempty"`
	TabID       string `json:"tab_id,omitempty"`
	WorkspaceID string `json:"workspace_id,omitempty"`
	Label       string `json:"label,omitempty"`
	Focus       *bool  `json:"focus,omitempty"`
	Mode        string `json:"mode,omitempty"`

	Root        *node        `json:"root,omitempty"`
	TabLabel    string       `json:"tab_label,omitempty"`
	Destination *destination `json:"destination,omitempty"`
	Path        []bool       `json:"path,omitzero"`
	Ratio       float64      `json:"ratio,omitempty"`

	Source  string `json:"source,omitempty"`
	Agent   string `json:"agent,omitempty"`
	State   string `json:"state,omitempty"`
	Message string `json:"message,omitempty"`

	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	Sound string `json:"sound,omitempty"`

	Subscriptions []subscription `json:"subscriptions,omitempty"`
}

type subscription struct {
	Type string `json:"type"`
}

type destination struct {
	Type         string  `json:"type"`
	TabID        string  `json:"tab_id,omitempty"`
	TargetPaneID string  `json:"target_pane_id,omitempty"`
	Split        string  `json:"split,omitempty"`
	Ratio        float64 `json:"ratio,omitempty"`
	WorkspaceID  string  `json:"workspace_id,omitempty"`
	Label        string  `json:"label,omitempty"`
}

// node is a pane or a split. Ratio is the first child's share.
type node struct {
	Type      string   `json:"type"`
	PaneID    string   `json:"pane_id,omitempty"`
	Label     string   `json:"label,omitempty"`
	Command   []string `json:"command,omitempty"`
	Direction string   `json:"direction,omitempty"`
	Ratio     float64  `json:"ratio,omitempty"`
	First     *node    `json:"first,omitempty"`
	Second    *node    `json:"second,omitempty"`
}

type reply struct {
	ID     string  `json:"id"`
	Result *result `json:"result"`
	Error  *Error  `json:"error"`
}

// result has the fields that are read from any method's.
type result struct {
	Version  string   `json:"version"`
	Protocol int      `json:"protocol"`
	Snapshot snapshot `json:"snapshot"`
	// Shown and Reason say what became of a notification.
	Shown  bool   `json:"shown"`
	Reason string `json:"reason"`
	Layout struct {
		TabID string `json:"tab_id"`
		Root  *node  `json:"root"`
	} `json:"layout"`
	Move struct {
		Changed bool     `json:"changed"`
		Pane    paneInfo `json:"pane"`
	} `json:"move_result"`
}

type snapshot struct {
	FocusedPaneID string     `json:"focused_pane_id"`
	Panes         []paneInfo `json:"panes"`
	Layouts       []struct {
		Panes []struct {
			PaneID string `json:"pane_id"`
			Rect   struct {
				Width  int `json:"width"`
				Height int `json:"height"`
			} `json:"rect"`
		} `json:"panes"`
	} `json:"layouts"`
}

type paneInfo struct {
	PaneID string `json:"pane_id"`
	// TerminalID stays the same when a move changes PaneID.
	TerminalID  string `json:"terminal_id"`
	TabID       string `json:"tab_id"`
	WorkspaceID string `json:"workspace_id"`
	Label       string `json:"label"`
}
