package wire

import (
	"tethermux/internal/shared/launch"
	"tethermux/relay"
)

const (
	// FeatureLead is a daemon that tells its Purpose, keeps a lead that fails, and can start it again.
	FeatureLead Feature = "lead"

	// KindRestartLead asks a daemon, on its socket, to start its failed lead again. It holds a Purpose,
	// a KindInvoke follows, and KindDone answers. Empty, on a link and before the welcome, it says that this was done.
	KindRestartLead Kind = 141

	// ReasonRename refuses a Launch that has Names. The message is the one to use, or empty to ask again.
	ReasonRename Reason = "rename"
)

// Purpose is what a workspace was started for. A default name belongs to one.
type Purpose struct {
	Kind launch.Kind `json:"kind"`
	// Dir is absolute, and has no symlinks.
	Dir string `json:"dir"`
}

// IsLead reports whether the pane is the first, or has taken its place.
func (p Pane) IsLead() bool { return p.Lead || p.ID == relay.Lead }
