package tmux

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/near/viewer"
)

// The least that a split leaves of either pane. An overflow window has no layout to follow, so
// its panes are kept readable.
var (
	minPane     = [2]int{10, 3}
	minOverflow = [2]int{50, 12}
)

// placement is a way to split one of our panes.
type placement struct {
	window *localWindow
	target string
	axis   int
	before bool
	cells  int
}

func (s *placement) flags() []string {
	return []string{"-d", [...]string{"-h", "-v"}[s.axis], "-l", strconv.Itoa(s.cells), "-t", s.target}
}

// Open implements viewer.Backend.
func (v *Viewer) Open(ctx context.Context, s *viewer.Scene, p *viewer.Pane) (local string, err error) {
	const printed = "#{pane_id} #{window_id}"
	err = v.retry(ctx, func(d *snapshot) error {
		v.bindHomeWindow(d, s)
		at, overflow := v.findPlacement(d, s, p)
		var batch []command
		if at != nil {
			split := append(command{"split-window", "-P", "-F", printed}, at.flags()...)
			if at.before {
				split = append(split, "-b")
			}
			batch = at.window.keepZoom(slices.Concat(split, []string{"--"}, p.Bridge))
		} else if session := v.session(d, s); session != "" {
			name := tabName(s, p.Window, overflow)
			batch = []command{append(command{"new-window", "-d", "-P", "-F", printed, "-t", session + ":", "-n", name, "--"}, p.Bridge...)}
		} else {
			return errors.New("the pane that tethermux runs in has gone")
		}
		out, err := v.run(ctx, batch...)
		ids := strings.Fields(out)
		if len(ids) < 2 || !paneID().MatchString(ids[0]) {
			return errors.Join(err, fmt.Errorf("tmux opened no pane and printed %.60q", out))
		}
		local = ids[0]
		v.panes[local] = &pane{place: placeOf(s, p), options: overrides{fresh: true}}
		if at == nil {
			v.windows[ids[1]] = &window{far: p.Window, overflow: overflow, made: true}
		}
		return nil
	})
	return local, err
}

func placeOf(s *viewer.Scene, p *viewer.Pane) place { return place{p.Window, s.Crowded(p)} }

// session is where new windows go: beside the lead, or else beside any pane of ours.
func (v *Viewer) session(d *snapshot, s *viewer.Scene) string {
	if w := d.panes[v.home]; w != nil {
		return w.session
	}
	for _, p := range s.Shown() {
		if w := d.panes[p.Local]; w != nil {
			return w.session
		}
	}
	return ""
}

// bindHomeWindow makes the window of the proxy's own pane stand for the far window of the pane that it
// shows. That pane is the user's and never moves, so when the pane does, its neighbours must.
func (v *Viewer) bindHomeWindow(d *snapshot, s *viewer.Scene) {
	lead := s.Pane(s.Lead)
	at := d.panes[v.home]
	if lead == nil || lead.Local != v.home || at == nil {
		return
	}
	if v.panes[v.home] == nil {
		v.panes[v.home] = &pane{title: v.server.title}
	}
	w := v.windows[at.id]
	if w == nil {
		v.windows[at.id] = &window{far: lead.Window, made: v.private}
	} else if w.far != lead.Window || w.overflow {
		w.far, w.overflow = lead.Window, false
		for _, p := range v.panes {
			p.place.window = -1
		}
	}
}

// findPlacement returns nil if p needs a new window. overflow says which kind of window it gets.
func (v *Viewer) findPlacement(d *snapshot, s *viewer.Scene, p *viewer.Pane) (at *placement, overflow bool) {
	if !s.Crowded(p) {
		siblings := v.siblings(d, s, p, false)
		if len(siblings) == 0 {
			return nil, false
		}
		if split, ok := s.SplitFor(p, siblings); ok {
			at = trySplit(d, split, minPane)
		}
		if at == nil {
			at = splitLargest(d, siblings, minPane)
		}
		if at != nil {
			return at, false
		}
	}
	return splitLargest(d, v.siblings(d, s, p, true), minOverflow), true
}

// siblings are our other panes in the windows that stand for p's.
func (v *Viewer) siblings(d *snapshot, s *viewer.Scene, p *viewer.Pane, overflow bool) []*viewer.Pane {
	return slices.DeleteFunc(s.Shown(), func(sibling *viewer.Pane) bool {
		at := d.panes[sibling.Local]
		if at == nil || sibling.ID == p.ID {
			return true
		}
		w := v.windows[at.id]
		return w == nil || w.far != p.Window || w.overflow != overflow
	})
}

func trySplit(d *snapshot, split viewer.Split, least [2]int) *placement {
	w := d.panes[split.Target.Local]
	axis := axisOf(split.Stacked)
	for _, leaf := range w.leaves {
		if room := leaf.size[axis] - 1; leaf.pane == split.Target.Local && room >= 2*least[axis] {
			cells := min(max(int(math.Round(split.Share*float64(room))), least[axis]), room-least[axis])
			return &placement{window: w, target: leaf.pane, axis: axis, before: split.Before, cells: cells}
		}
	}
	return nil
}

func splitLargest(d *snapshot, siblings []*viewer.Pane, least [2]int) *placement {
	ours := map[string]bool{}
	var windows []*localWindow
	for _, sibling := range siblings {
		ours[sibling.Local] = true
		if w := d.panes[sibling.Local]; !slices.Contains(windows, w) {
			windows = append(windows, w)
		}
	}
	var best *placement
	largest := 0
	for _, w := range windows {
		for _, leaf := range w.leaves {
			// Cut the side that holds the least size more times.
			axis := axisOf((leaf.size[down]-1)*least[across] > (leaf.size[across]-1)*least[down])
			room := leaf.size[axis] - 1
			area := leaf.size[across] * leaf.size[down]
			if ours[leaf.pane] && room >= 2*least[axis] && area > largest {
				best = &placement{window: w, target: leaf.pane, axis: axis, cells: room / 2}
				largest = area
			}
		}
	}
	return best
}

// relocate moves p if the far side moved it, or if it may now have room. It reports whether it
// did, which leaves d out of date. A pane that the user took to a window of their own stays there.
func (v *Viewer) relocate(ctx context.Context, d *snapshot, s *viewer.Scene, p *viewer.Pane, mayFit bool) (bool, error) {
	from := d.panes[p.Local]
	sent := v.panes[p.Local]
	now := placeOf(s, p)
	w := v.windows[from.id]
	if p.Local == v.home || w == nil || sent.place == now && (!w.overflow || !mayFit) {
		return false, nil
	}
	if w.far == p.Window && w.overflow == now.crowded {
		sent.place = now
		return false, nil
	}
	at, overflow := v.findPlacement(d, s, p)
	switch {
	case w.far == p.Window && w.overflow == overflow:
	case at != nil:
		join := append(command{"join-pane", "-s", p.Local}, at.flags()...)
		if _, err := v.run(ctx, at.window.keepZoom(join)...); err != nil {
			return false, err
		}
		sent.place = now
		return true, nil
	case len(from.order) == 1:
		w.far, w.overflow = p.Window, overflow
	default:
		out, err := v.run(ctx, command{"break-pane", "-d", "-P", "-F", "#{window_id}", "-s", p.Local, "-t", from.session + ":"})
		if err != nil {
			return false, err
		}
		v.windows[strings.TrimSpace(out)] = &window{far: p.Window, overflow: overflow, made: true}
		sent.place = now
		return true, nil
	}
	sent.place = now
	return false, nil
}
