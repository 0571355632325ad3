package herdr

import (
	"context"
	"math"
	"slices"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// span is a stretch of a far window, from 0 to 1.
type span struct{ from, to float64 }

// box is a span across and a span down.
type box [2]span

func clampRatio(ratio float64) float64 { return min(max(math.Round(1000*ratio)/1000, 0.1), 0.9) }

func measure(layout *wire.Layout, area box, found func(relay.SurfaceID, box)) {
	if len(layout.Children) == 0 {
		found(layout.Pane, area)
		return
	}
	axis := 0
	total := 0
	if layout.Stacked {
		axis = 1
	}
	for _, child := range layout.Children {
		total += child.Weight
	}
	at := area[axis].from
	length := area[axis].to - area[axis].from
	for i, child := range layout.Children {
		area[axis] = span{at, at + length*float64(child.Weight)/float64(total)}
		measure(&layout.Children[i], area, found)
		at = area[axis].to
	}
}

// setRatios gives each split that divides only our panes the ratio that it has in the far layout.
// The splits themselves stay: herdr can only rebuild a tab by ending its processes.
func (v *Viewer) setRatios(ctx context.Context, s *viewer.Scene, layout *wire.Layout) error {
	if layout == nil || len(layout.Children) == 0 {
		return nil
	}
	boxes := map[string]box{}
	tabs := map[string]bool{}
	measure(layout, box{{0, 1}, {0, 1}}, func(id relay.SurfaceID, b box) {
		if info, ok := v.find(s.Pane(id).Local); ok {
			boxes[info.PaneID] = b
			tabs[info.TabID] = true
		}
	})
	for tab := range tabs {
		exported, err := v.client.call(ctx, "layout.export", params{TabID: tab})
		if err == nil {
			walk(exported.Layout.Root, []bool{}, boxes, func(path []bool, ratio float64) {
				if err == nil {
					_, err = v.client.call(ctx, "layout.set_split_ratio", params{TabID: tab, Path: path, Ratio: ratio})
				}
			})
		}
		if err != nil && !isNotFound(err) {
			return err
		}
	}
	return nil
}

// walk calls set for each split whose ratio should change. It returns the far box around n's
// panes, or false if one of them is not ours.
func walk(n *node, path []bool, boxes map[string]box, set func(path []bool, ratio float64)) (box, bool) {
	if n == nil {
		return box{}, false
	}
	if n.Type != "split" {
		b, ok := boxes[n.PaneID]
		return b, ok
	}
	first, firstOurs := walk(n.First, append(slices.Clone(path), false), boxes, set)
	second, secondOurs := walk(n.Second, append(slices.Clone(path), true), boxes, set)
	if !firstOurs || !secondOurs {
		return box{}, false
	}
	axis := 0
	if n.Direction == "down" {
		axis = 1
	}
	// Spans that overlap are not divided this way on the far side.
	const rounding = 1e-9
	if a, b := first[axis], second[axis]; a.to <= b.from+rounding || b.to <= a.from+rounding {
		if ratio := clampRatio((a.to - a.from) / (a.to - a.from + b.to - b.from)); math.Abs(ratio-n.Ratio) > 0.005 {
			set(path, ratio)
		}
	}
	for axis := range first {
		first[axis] = span{min(first[axis].from, second[axis].from), max(first[axis].to, second[axis].to)}
	}
	return first, true
}
