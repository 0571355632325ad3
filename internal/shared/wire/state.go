package wire

import (
	"time"

	"tethermux/internal/shared/agentstate"
	"tethermux/relay"
)

// WindowID is the number in a tmux window id: 2 for @2.
type WindowID int32

// Update carries the panes and windows that changed, each one whole.
// On the near side all of it is untrusted.
type Update struct {
	Panes   []Pane   `json:"panes,omitempty"`
	Windows []Window `json:"windows,omitempty"`
	// Focus is set when a command asked for the user's attention to move.
	Focus *relay.SurfaceID `json:"focus,omitempty"`
	// Bells has the panes that have rung, and Detach is set if a command has asked the user's terminal to leave.
	Bells  []relay.SurfaceID `json:"bells,omitempty"`
	Detach bool              `json:"detach,omitempty"`
	// Last is the entry that near must have taken to know these panes. While it is too far behind
	// with the journal for that, Preview has the panes that are open now.
	Last    uint64     `json:"last,omitempty"`
	Preview []HeldPane `json:"preview,omitzero"`
}

// Pane is what a viewer needs to know of a pane.
type Pane struct {
	ID     relay.SurfaceID `json:"id"`
	Window WindowID        `json:"window"`
	// Beside is the pane that this one was split from, or NoSurface.
	Beside    relay.SurfaceID `json:"beside"`
	Direction relay.Direction `json:"direction,omitempty"`
	// Server names the private server that holds it, if one does, or is "popup" for that of a terminal on the host.
	// Such a pane is shown only when the user asks.
	Server string `json:"server,omitempty"`
	// Popup is set for one of display-popup, which covers Beside.
	Popup bool `json:"popup,omitempty"`
	// Styles are in tmux's syntax, as the client set them; empty if it did not.
	BorderStyle       string `json:"border_style,omitempty"`
	ActiveBorderStyle string `json:"active_border_style,omitempty"`
	WindowStyle       string `json:"window_style,omitempty"`

	// The daemon fills the rest from the pane's terminal.
	Title   string `json:"title,omitempty"`
	Command string `json:"command,omitempty"` // the program's name, without arguments
	Started int64  `json:"started,omitempty"` // Unix seconds
	Active  int64  `json:"active,omitempty"`  // Unix seconds of the last output
	Dead    bool   `json:"dead,omitempty"`
	Status  int    `json:"status,omitempty"`
	// Lead is set for a pane that has taken the first one's place; see IsLead.
	Lead bool `json:"lead,omitempty"`
	// Name is the last title that a tmux command gave it.
	Name string `json:"name,omitempty"`
	// Agent's message is redacted.
	Agent agentstate.Status `json:"agent,omitzero"`
	// Dir and Branch are set in a Status: the folder that its foreground process is or was last in, and the git branch there.
	// A closed pane has only Dir.
	Dir    string `json:"dir,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Memory is set in a Status: the bytes that its processes take, to a MiB.
	Memory int64 `json:"memory,omitempty"`
	// Shown is set in a Status, if a local pane shows it.
	Shown bool `json:"shown,omitempty"`
}

// Window is one tab. It is gone when no pane names it.
type Window struct {
	ID      WindowID `json:"id"`
	Name    string   `json:"name"`
	Session string   `json:"session"`
	// Layout leaves out the panes for which the window had no room.
	Layout *Layout `json:"layout,omitempty"`
	// Zoomed is the pane that fills the window, if any.
	Zoomed *relay.SurfaceID `json:"zoomed,omitempty"`
	// BorderStatus is "top" or "bottom" if panes show their titles.
	BorderStatus string `json:"border_status,omitempty"`
}

// Layout is a pane if it has no children, else a row or a stack of layouts.
type Layout struct {
	Pane relay.SurfaceID `json:"p,omitempty"`
	// Weight is this node's extent along its parent's axis, relative to its siblings'.
	Weight int `json:"w,omitempty"`
	// Stacked children run from top to bottom, others from left to right.
	Stacked  bool     `json:"s,omitempty"`
	Children []Layout `json:"c,omitempty"`
}

// IsLead reports whether the pane is the first, or has taken its place.
func (p Pane) IsLead() bool { return p.Lead || p.ID == relay.Lead }

// Shift moves the pane's times from the host's clock to one that is so many seconds ahead.
func (p *Pane) Shift(seconds int64) {
	for _, at := range []*int64{&p.Started, &p.Active, &p.Agent.Since} {
		if *at > 0 {
			*at += seconds
		}
	}
}

// Skew returns how many seconds this machine's clock is ahead of a host's that has just said its time.
// A difference that the way here could explain counts as none, so that times do not waver.
func Skew(hostNow int64) int64 {
	skew := time.Now().Unix() - hostNow
	if hostNow <= 0 || max(skew, -skew) <= int64(SilentAfter/time.Second) {
		return 0
	}
	return skew
}
