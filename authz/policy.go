package authz

import "tethermux/relay"

// Policy is the user's limits on a workspace. A value that is not understood allows the least.
type Policy struct {
	// MaxPanes counts the lead too.
	MaxPanes       int            `json:"max_panes" toml:"max_panes" min:"1" max:"2147483647"`
	CallsPerSecond int            `json:"calls_per_second" toml:"calls_per_second" min:"1" max:"2147483647"`
	DenyMethods    []relay.Method `json:"deny_methods,omitempty" toml:"deny_methods"`
	PaneScope      PaneScope      `json:"pane_scope" toml:"pane_scope" enum:"workspace,descendants"`
	Clipboard      Clipboard      `json:"clipboard" toml:"clipboard" enum:"after-key,write,off"`
	WhenDetached   WhenDetached   `json:"when_detached" toml:"when_detached" enum:"allow,deny"`
	OtherServers   OtherServers   `json:"other_servers,omitempty" toml:"other_servers" enum:"real,workspace"`
	OpenURLs       OpenURLs       `json:"open_urls,omitempty" toml:"open_urls" enum:"ask,off"`
	// OpenHosts are names whose https URLs open with no question.
	OpenHosts     []string      `json:"open_hosts,omitempty" toml:"open_hosts"`
	Uploads       Uploads       `json:"uploads,omitempty" toml:"uploads" enum:"ask,images,off"`
	AnswerPrompts AnswerPrompts `json:"answer_prompts,omitempty" toml:"answer_prompts" enum:"user,any"`
	// Sandbox is a command on the host, inside which a new workspace is started.
	Sandbox []string `json:"sandbox,omitempty" toml:"sandbox"`
}

// PaneScope says which panes a pane may change.
type PaneScope string

const (
	// ScopeWorkspace lets any pane change any other.
	ScopeWorkspace PaneScope = "workspace"
	// ScopeDescendants lets a pane change itself, the panes it made, and those that they made.
	ScopeDescendants PaneScope = "descendants"
)

// Clipboard says what far programs may do with the near clipboard. None may read it.
type Clipboard string

// The clipboard policies. ClipboardAfterKey lets only a pane that the user has just typed or clicked in set it.
const (
	ClipboardAfterKey Clipboard = "after-key"
	ClipboardWrite    Clipboard = "write"
	ClipboardOff      Clipboard = "off"
)

// WhenDetached says what becomes of gated calls while no proxy is connected.
type WhenDetached string

const (
	// DetachedAllow has the daemon decide, and journal its decisions.
	DetachedAllow WhenDetached = "allow"
	// DetachedDeny refuses them.
	DetachedDeny WhenDetached = "deny"
)

// OtherServers says where `tmux -L` and `-S` go on a host that has a tmux of its own.
type OtherServers string

const (
	// ServersReal hands them to that tmux, outside the gate. It is what an empty value means.
	ServersReal OtherServers = "real"
	// ServersWorkspace makes them private servers inside the workspace.
	ServersWorkspace OtherServers = "workspace"
)

// AnswerPrompts says who may type into a pane while it shows a tool's permission prompt.
type AnswerPrompts string

const (
	// AnswerUser leaves that to the user. It is what an empty value means.
	AnswerUser AnswerPrompts = "user"
	// AnswerAny lets panes do it too, through tmux.
	AnswerAny AnswerPrompts = "any"
)

// DefaultPolicy returns limits that real clients stay far below.
func DefaultPolicy() Policy {
	return Policy{
		MaxPanes:       256,
		CallsPerSecond: 5000,
		PaneScope:      ScopeWorkspace,
		Clipboard:      ClipboardAfterKey,
		WhenDetached:   DetachedAllow,
		OtherServers:   ServersWorkspace,
		OpenURLs:       OpenAsk,
		Uploads:        UploadAsk,
		AnswerPrompts:  AnswerUser,
	}
}
