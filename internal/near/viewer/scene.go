package viewer

import (
	"cmp"
	"slices"
	"strings"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Scene is the workspace at one moment. Its text has passed fault.Label, and its styles Style.
type Scene struct {
	Workspace string
	// Panes are in order of id, and include those that are not shown.
	Panes   []*Pane
	Windows map[wire.WindowID]wire.Window
	// Lead is the pane on the proxy's own terminal.
	Lead relay.SurfaceID
	// Focus is a pane that the user was asked to look at since the last scene, or NoSurface.
	Focus relay.SurfaceID
	// FocusAsked is set if the user asked for Focus, which may then be taken from a pane of their own.
	FocusAsked bool
}

// Pane is a pane and the local pane that shows it.
type Pane struct {
	wire.Pane
	// Bridge is the command to open it with.
	Bridge []string
	// Local is the multiplexer's id for the pane; "" if it is not shown, or not by us.
	Local string

	described bool // an update has told of it
	withdrawn func() bool
}

// Withdrawn reports, during Open, whether the pane has since closed or is no longer asked for.
func (p *Pane) Withdrawn() bool { return p.withdrawn != nil && p.withdrawn() }

// ShortLabel is a name for the pane that is never empty. The lead's is the word by which commands take it.
func (p *Pane) ShortLabel() string {
	if p.IsLead() {
		return cmp.Or(p.Name, wire.LeadName)
	}
	return cmp.Or(p.Name, p.Title, p.Command, p.ID.String())
}

// Label is ShortLabel with the agent's state, if that is known.
func (p *Pane) Label() string {
	if state := p.Agent.State.Known(); state != agentstate.Unknown {
		return p.ShortLabel() + " [" + string(state) + "]"
	}
	return p.ShortLabel()
}

// Pane returns nil if there is no such pane.
func (s *Scene) Pane(id relay.SurfaceID) *Pane {
	i, ok := slices.BinarySearchFunc(s.Panes, id, func(p *Pane, id relay.SurfaceID) int { return cmp.Compare(p.ID, id) })
	if !ok {
		return nil
	}
	return s.Panes[i]
}

// Shown returns the panes that have a local id.
func (s *Scene) Shown() []*Pane {
	return slices.DeleteFunc(slices.Clone(s.Panes), func(p *Pane) bool { return p.Local == "" })
}

// Crowded reports whether p's window has no room for it.
func (s *Scene) Crowded(p *Pane) bool {
	layout := s.Windows[p.Window].Layout
	return layout != nil && !holds(layout, p.ID)
}

// TabName is the title for a window's tab: the workspace's name, and for any window but the
// lead's, its own too. It names the session as well, unless that is the lead's.
func (s *Scene) TabName(id wire.WindowID) string {
	w := s.Windows[id]
	parts := []string{s.Workspace, "", w.Name}
	switch lead := s.Pane(s.Lead); {
	case lead == nil:
	case lead.Window == id && s.Workspace != "":
		return s.Workspace
	case w.Session != s.Windows[lead.Window].Session:
		parts[1] = w.Session
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return cmp.Or(strings.Join(parts, ":"), "tethermux")
}

// Split says how to make room for a pane.
type Split struct {
	Target *Pane
	// Stacked puts the new pane below Target and not to its right; Before puts it on the other side.
	Stacked, Before bool
	// Share is the part of Target that the new pane takes.
	Share float64
}

// SplitFor finds the split of one of the candidates that comes closest to p's place in its
// window's layout. It reports false if none of them is in that window.
func (s *Scene) SplitFor(p *Pane, candidates []*Pane) (Split, bool) {
	siblings := make(map[relay.SurfaceID]*Pane, len(candidates))
	var last *Pane
	for _, c := range candidates {
		if c.Window == p.Window && c.ID != p.ID {
			siblings[c.ID] = c
			last = c
		}
	}
	if last == nil {
		return Split{}, false
	}
	layout := Prune(s.Windows[p.Window].Layout, func(id relay.SurfaceID) bool { return id == p.ID || siblings[id] != nil })
	if parent, i := parentOf(layout, p.ID); parent != nil {
		other := i - 1
		if i == 0 {
			other = 1
		}
		own, theirs := parent.Children[i].Weight, parent.Children[other].Weight
		leaves := Leaves(&parent.Children[other])
		target := leaves[len(leaves)-1]
		if i == 0 {
			target = leaves[0]
		}
		return Split{Target: siblings[target], Stacked: parent.Stacked, Before: i == 0, Share: float64(own) / float64(own+theirs)}, true
	}
	return Split{
		Target:  cmp.Or(siblings[p.Beside], last),
		Stacked: p.Direction == relay.Up || p.Direction == relay.Down,
		Before:  p.Direction == relay.Up || p.Direction == relay.Left,
		Share:   0.5,
	}, true
}

// Size is a pane's, in cells.
type Size struct{ Cols, Rows int }

// Place finds room for p in a viewer that can split a pane but not lay out a tab. size is zero
// for a pane that the viewer no longer has. Place reports false if p needs a tab of its own.
func (s *Scene) Place(p *Pane, size func(*Pane) Size) (Split, bool) {
	// Where the layout asks for a split it gets a narrow one; elsewhere panes stay readable.
	asked, readable := Size{12, 4}, Size{40, 10}
	siblings := slices.DeleteFunc(s.Shown(), func(sibling *Pane) bool {
		return sibling.ID == p.ID || sibling.Window != p.Window || size(sibling) == Size{}
	})
	if split, ok := s.SplitFor(p, siblings); ok && !s.Crowded(p) {
		if has := size(split.Target); split.Stacked && has.Rows > 2*asked.Rows || !split.Stacked && has.Cols > 2*asked.Cols {
			return split, true
		}
	}
	best := Split{Share: 0.5}
	largest := 0
	for _, sibling := range siblings {
		has := size(sibling)
		wide, tall := has.Cols > 2*readable.Cols, has.Rows > 2*readable.Rows
		if area := has.Cols * has.Rows; (wide || tall) && area > largest && s.Crowded(sibling) == s.Crowded(p) {
			best.Target = sibling
			best.Stacked = has.Rows*readable.Cols > has.Cols*readable.Rows
			largest = area
		}
	}
	return best, best.Target != nil
}
