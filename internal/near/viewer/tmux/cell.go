package tmux

import (
	"fmt"
	"math/bits"
	"slices"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// The axes, which index a cell's size.
const (
	across = 0
	down   = 1
)

// minCell leaves a row for a title and one for the pane.
const minCell = 2

// cell is a node of a local window's layout: a pane, or children side by side along an axis.
type cell struct {
	size     [2]int
	pane     string
	axis     int
	children []*cell
}

func axisOf(stacked bool) int {
	if stacked {
		return down
	}
	return across
}

// String gives the argument for select-layout.
func (c *cell) String() string {
	body := c.appendTo(nil, [2]int{})
	var sum uint16
	for _, b := range body {
		sum = bits.RotateLeft16(sum, -1) + uint16(b)
	}
	return fmt.Sprintf("%04x,%s", sum, body)
}

func (c *cell) appendTo(text []byte, at [2]int) []byte {
	text = fmt.Appendf(text, "%dx%d,%d,%d", c.size[across], c.size[down], at[across], at[down])
	if c.pane != "" {
		return append(append(text, ','), c.pane[1:]...)
	}
	separator := "{["[c.axis]
	for _, child := range c.children {
		text = child.appendTo(append(text, separator), at)
		at[c.axis] += child.size[c.axis] + 1
		separator = ','
	}
	return append(text, "}]"[c.axis])
}

func (c *cell) leaves() []*cell {
	if c.pane != "" {
		return []*cell{c}
	}
	var leaves []*cell
	for _, child := range c.children {
		leaves = append(leaves, child.leaves()...)
	}
	return leaves
}

// add merges a branch along c's own axis into c, as tmux keeps its layouts.
func (c *cell) add(child *cell) {
	if child.pane == "" && child.axis == c.axis {
		c.children = append(c.children, child.children...)
	} else {
		c.children = append(c.children, child)
	}
}

// rearrange returns c with every rectangle that holds only our panes replaced by arrange's
// answer, if it has one. Each of the user's panes keeps its size and position.
func (c *cell) rearrange(ours func(pane string) bool, arrange func(*cell) *cell) *cell {
	if c.pane != "" {
		return c
	}
	mixed := func(c *cell) bool {
		return slices.ContainsFunc(c.leaves(), func(leaf *cell) bool { return !ours(leaf.pane) })
	}
	result := &cell{size: c.size, axis: c.axis}
	for rest := c.children; len(rest) > 0; {
		n := slices.IndexFunc(rest, mixed)
		if n == 0 {
			result.add(rest[0].rearrange(ours, arrange))
			rest = rest[1:]
			continue
		}
		if n < 0 {
			n = len(rest)
		}
		run := &cell{size: c.size, axis: c.axis, children: rest[:n]}
		run.size[c.axis] = n - 1
		for _, child := range run.children {
			run.size[c.axis] += child.size[c.axis]
		}
		if arranged := arrange(run); arranged != nil {
			run = arranged
		}
		result.add(run)
		rest = rest[n:]
	}
	if len(result.children) == 1 {
		return result.children[0]
	}
	return result
}

// fit scales a pruned layout to size, or returns nil if it needs more room.
func fit(layout *wire.Layout, size [2]int, local func(relay.SurfaceID) string) *cell {
	if least := minSize(layout); least[across] > size[across] || least[down] > size[down] {
		return nil
	}
	if len(layout.Children) == 0 {
		return &cell{size: size, pane: local(layout.Pane)}
	}
	c := &cell{size: size, axis: axisOf(layout.Stacked)}
	room := size[c.axis] - len(layout.Children) + 1
	var weight, needed int
	for i := range layout.Children {
		weight += layout.Children[i].Weight
		needed += minSize(&layout.Children[i])[c.axis]
	}
	for i := range layout.Children {
		child := &layout.Children[i]
		least := minSize(child)[c.axis]
		needed -= least
		size[c.axis] = min(max((room*child.Weight+weight/2)/weight, least), room-needed)
		c.add(fit(child, size, local))
		room -= size[c.axis]
		weight -= child.Weight
	}
	return c
}

func minSize(layout *wire.Layout) [2]int {
	if len(layout.Children) == 0 {
		return [2]int{minCell, minCell}
	}
	var size [2]int
	axis := axisOf(layout.Stacked)
	size[axis] = -1
	for i := range layout.Children {
		child := minSize(&layout.Children[i])
		size[axis] += child[axis] + 1
		size[1-axis] = max(size[1-axis], child[1-axis])
	}
	return size
}
