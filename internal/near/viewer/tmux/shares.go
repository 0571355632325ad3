package tmux

import (
	"slices"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// This file keeps a window usable at any size. tmux takes the same number of cells from each pane of a
// window that shrinks, which leaves the narrow ones nothing.

// leadColumns is the least in which an agent's prompt and dialogs can be read.
const leadColumns = 40

// minTeammate is the least in which a pane beside the lead still shows something, with its title.
var minTeammate = [2]int{30, 6}

// shares is how a window's panes were last seen to divide it.
type shares struct {
	size [2]int
	seen string
	// dragged is the layout as the user has changed it, or nil.
	dragged *wire.Layout
}

// observe reports whether the window has changed its size. Any other change of its layout is the user's.
func (s *shares) observe(root *cell, ours map[string]*viewer.Pane) (resized bool) {
	resized = root.size != s.size
	if !resized && root.String() != s.seen {
		s.dragged = new(root.weights(across, ours))
	}
	return resized
}

// weights returns the cell as a layout. The user's own panes are NoSurface in it.
func (c *cell) weights(parentAxis int, ours map[string]*viewer.Pane) wire.Layout {
	layout := wire.Layout{Pane: relay.NoSurface, Weight: c.size[parentAxis], Stacked: c.axis == down}
	if p := ours[c.pane]; p != nil {
		layout.Pane = p.ID
	}
	for _, child := range c.children {
		layout.Children = append(layout.Children, child.weights(c.axis, ours))
	}
	return layout
}

// teamLead returns the lead if named agents are among the panes, and otherwise NoSurface.
// Other programs get exactly the layout that they ask for.
func teamLead(panes []*viewer.Pane) relay.SurfaceID {
	lead := slices.IndexFunc(panes, func(p *viewer.Pane) bool { return p.IsLead() })
	if lead < 0 || !slices.ContainsFunc(panes, func(p *viewer.Pane) bool { return !p.IsLead() && p.Name != "" }) {
		return relay.NoSurface
	}
	return panes[lead].ID
}

// widenLead gives a lead that stands beside its team leadColumns of width, if its share is less. It reports whether it did.
func widenLead(layout *wire.Layout, lead relay.SurfaceID, width int) bool {
	at := slices.IndexFunc(layout.Children, func(child wire.Layout) bool { return len(child.Children) == 0 && child.Pane == lead })
	if at < 0 || layout.Stacked {
		return false
	}
	room := width - len(layout.Children) + 1
	own := layout.Children[at].Weight
	others := -own
	for _, child := range layout.Children {
		others += child.Weight
	}
	if room*own >= leadColumns*(own+others) {
		return false
	}
	for i := range layout.Children {
		layout.Children[i].Weight *= max(room-leadColumns, 1)
	}
	layout.Children[at].Weight = leadColumns * others
	return true
}

func hasTinyPane(c *cell) bool {
	return c == nil || slices.ContainsFunc(c.leaves(), func(leaf *cell) bool {
		return leaf.size[across] < minTeammate[across] || leaf.size[down] < minTeammate[down]
	})
}
