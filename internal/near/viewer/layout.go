package viewer

import (
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// maxWeight keeps sums of weights times a count of cells far from overflowing.
const maxWeight = 1 << 16

// Prune returns a copy of layout with only the panes to keep, or nil if there are none. In the
// copy each pane appears once, each weight is positive, and each branch has two children or more.
func Prune(layout *wire.Layout, keep func(relay.SurfaceID) bool) *wire.Layout {
	if layout == nil {
		return nil
	}
	pruned, ok := prune(layout, keep, map[relay.SurfaceID]bool{})
	if !ok {
		return nil
	}
	return &pruned
}

func prune(node *wire.Layout, keep func(relay.SurfaceID) bool, seen map[relay.SurfaceID]bool) (wire.Layout, bool) {
	weight := min(max(node.Weight, 1), maxWeight)
	if len(node.Children) == 0 {
		wanted := !seen[node.Pane] && keep(node.Pane)
		seen[node.Pane] = true
		return wire.Layout{Pane: node.Pane, Weight: weight}, wanted
	}
	var children []wire.Layout
	for i := range node.Children {
		if child, ok := prune(&node.Children[i], keep, seen); ok {
			children = append(children, child)
		}
	}
	if len(children) == 1 {
		children[0].Weight = weight
		return children[0], true
	}
	return wire.Layout{Weight: weight, Stacked: node.Stacked, Children: children}, len(children) > 0
}

// Leaves lists a layout's panes from top left to bottom right.
func Leaves(layout *wire.Layout) []relay.SurfaceID {
	if layout == nil {
		return nil
	}
	if len(layout.Children) == 0 {
		return []relay.SurfaceID{layout.Pane}
	}
	var ids []relay.SurfaceID
	for i := range layout.Children {
		ids = append(ids, Leaves(&layout.Children[i])...)
	}
	return ids
}

func holds(layout *wire.Layout, id relay.SurfaceID) bool {
	parent, _ := parentOf(layout, id)
	return parent != nil || len(layout.Children) == 0 && layout.Pane == id
}

// parentOf returns the branch that has the pane as a child, and its index there.
func parentOf(layout *wire.Layout, id relay.SurfaceID) (*wire.Layout, int) {
	if layout == nil {
		return nil, 0
	}
	for i := range layout.Children {
		child := &layout.Children[i]
		if len(child.Children) == 0 && child.Pane == id {
			return layout, i
		}
		if parent, at := parentOf(child, id); parent != nil {
			return parent, at
		}
	}
	return nil, 0
}
