package tmux

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// change is a batch of commands, and what to remember once they have run.
type change struct {
	batch []command
	after []func()
}

func (c *change) add(after func(), batch ...command) {
	c.batch = append(c.batch, batch...)
	c.after = append(c.after, after)
}

// Sync implements viewer.Mirror.
func (v *Viewer) Sync(ctx context.Context, s *viewer.Scene) error {
	err := v.sync(ctx, s, true)
	if err != nil && ctx.Err() == nil {
		// A layout that tmux refuses must not hold up the titles and the focus.
		return v.sync(ctx, s, false)
	}
	return err
}

func (v *Viewer) sync(ctx context.Context, s *viewer.Scene, withLayouts bool) error {
	return v.retry(ctx, func(d *snapshot) error {
		v.bindHomeWindow(d, s)
		d, err := v.relocateAll(ctx, d, s)
		if err != nil {
			return err
		}
		if !withLayouts {
			for _, w := range d.windows {
				w.root = nil
			}
		}
		var c change
		ours := map[string]*viewer.Pane{}
		for _, p := range s.Shown() {
			if d.panes[p.Local] != nil && v.panes[p.Local] != nil {
				ours[p.Local] = p
				if err := v.syncPane(ctx, &c, s, p); err != nil {
					return err
				}
			}
		}
		for id := range v.windows {
			if err := v.syncWindow(ctx, &c, d, s, id, ours); err != nil {
				return err
			}
		}
		v.followFocus(&c, d, s, ours)
		if _, err := v.run(ctx, c.batch...); err != nil {
			return err
		}
		for _, after := range c.after {
			after()
		}
		return nil
	})
}

func (v *Viewer) relocateAll(ctx context.Context, d *snapshot, s *viewer.Scene) (*snapshot, error) {
	changed := map[wire.WindowID]bool{}
	for _, w := range v.windows {
		if !w.overflow {
			continue
		}
		if layout := fmt.Sprint(s.Windows[w.far].Layout); layout != w.farLayout {
			w.farLayout = layout
			changed[w.far] = true
		}
	}
	for _, p := range s.Shown() {
		if d.panes[p.Local] == nil || v.panes[p.Local] == nil {
			continue
		}
		moved, err := v.relocate(ctx, d, s, p, changed[p.Window])
		if err == nil && moved {
			d, err = v.snapshot(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return d, nil
}

func tabName(s *viewer.Scene, id wire.WindowID, overflow bool) string {
	name := fault.Label(s.TabName(id))
	if overflow {
		return name + "+"
	}
	return name
}

func (v *Viewer) syncWindow(ctx context.Context, c *change, d *snapshot, s *viewer.Scene, id string, ours map[string]*viewer.Pane) error {
	w := v.windows[id]
	at := d.windows[id]
	if at == nil {
		delete(v.windows, id)
		return nil
	}
	var panes []*viewer.Pane
	for _, local := range at.order {
		if p := ours[local]; p != nil {
			panes = append(panes, p)
		}
	}
	if len(panes) == 0 {
		c.add(func() { delete(v.windows, id) }, w.options.restore()...)
		return nil
	}
	far := s.Windows[w.far]
	if name := tabName(s, w.far, w.overflow); w.made && name != w.name {
		c.add(func() { w.name = name }, command{"rename-window", "-t", id, "--", name})
	}
	if !w.made && s.Workspace != "" {
		if err := v.nameUsersWindow(ctx, c, at, tabName(s, w.far, false)); err != nil {
			return err
		}
	}
	here := func(id relay.SurfaceID) bool { p := s.Pane(id); return p != nil && d.panes[p.Local] == at }
	if !w.overflow && at.root != nil {
		w.syncLayout(c, at, s, viewer.Prune(far.Layout, here), teamLead(panes), ours)
	}
	if err := v.syncBorders(ctx, c, at, far.BorderStatus, panes); err != nil {
		return err
	}
	if err := v.markWaiting(ctx, c, id, panes); err != nil {
		return err
	}
	zoomed := ""
	if far.Zoomed != nil && here(*far.Zoomed) {
		zoomed = s.Pane(*far.Zoomed).Local
	} else if w.cramped && len(panes) == len(at.order) {
		zoomed = cmp.Or(w.zoomed, at.active)
	}
	if zoomed != w.zoomed {
		c.add(func() { w.zoomed = zoomed }, zoom(at, zoomed, ours)...)
	}
	return nil
}

// syncLayout lays the window out again when the far layout or the window's size has changed.
func (w *window) syncLayout(c *change, at *localWindow, s *viewer.Scene, layout *wire.Layout, lead relay.SurfaceID, ours map[string]*viewer.Pane) {
	key := fmt.Sprint(layout, lead)
	resized := w.shares.observe(at.root, ours)
	switch {
	case key != w.layout:
		w.shares.dragged = nil
	case !resized:
		return
	case w.shares.dragged != nil:
		layout = w.shares.dragged
	}
	w.cramped = false
	root := at.root.rearrange(func(local string) bool { return ours[local] != nil }, func(region *cell) *cell {
		inside := map[relay.SurfaceID]bool{}
		for _, leaf := range region.leaves() {
			inside[ours[leaf.pane].ID] = true
		}
		part := viewer.Prune(layout, func(id relay.SurfaceID) bool { return inside[id] })
		if len(viewer.Leaves(part)) != len(inside) {
			return nil
		}
		widened := widenLead(part, lead, region.size[across])
		fitted := fit(part, region.size, func(id relay.SurfaceID) string { return s.Pane(id).Local })
		w.cramped = w.cramped || widened && hasTinyPane(fitted)
		return fitted
	})
	c.add(func() {
		w.layout = key
		w.shares.size = root.size
		w.shares.seen = root.String()
	}, at.keepZoom(arrange(at, root, ours)...)...)
}

// arrange returns the commands that give a window a new layout.
func arrange(at *localWindow, root *cell, ours map[string]*viewer.Pane) []command {
	leaves := root.leaves()
	order := slices.Clone(at.order)
	if root.String() == at.root.String() || len(leaves) != len(order) {
		return nil
	}
	var batch []command
	for i, leaf := range leaves {
		j := slices.Index(order, leaf.pane)
		if j == i {
			continue
		}
		source, target := order[i], leaf.pane
		if j < 0 || ours[source] == nil || ours[target] == nil {
			return nil
		}
		// Even with -d, the focus leaves a target that has it.
		if target == at.active {
			source, target = target, source
		}
		batch = append(batch, command{"swap-pane", "-d", "-s", source, "-t", target})
		order[i], order[j] = order[j], order[i]
	}
	return append(batch, command{"select-layout", "-t", at.id, root.String()})
}

// zoom zooms a pane, or none if local is "". Zooming takes the focus, so it is only done while
// one of our panes has that. It keeps at up to date for the commands that follow.
func zoom(at *localWindow, local string, ours map[string]*viewer.Pane) (batch []command) {
	if ours[at.active] == nil || at.zoomed && at.active == local {
		return nil
	}
	if at.zoomed {
		batch = append(batch, command{"resize-pane", "-Z", "-t", at.active})
	}
	at.zoomed = local != ""
	if at.zoomed {
		batch = append(batch, command{"resize-pane", "-Z", "-t", local})
		at.active = local
	}
	return batch
}

// followFocus moves the focus among our panes. Unless the user asked, it never takes it from one of
// theirs, where they may be typing something that the far side must not get.
func (v *Viewer) followFocus(c *change, d *snapshot, s *viewer.Scene, ours map[string]*viewer.Pane) {
	p := s.Pane(s.Focus)
	if p == nil || ours[p.Local] == nil {
		return
	}
	at := d.panes[p.Local]
	if ours[at.active] == nil && !s.FocusAsked {
		return
	}
	if w := v.windows[at.id]; w != nil && w.cramped && at.zoomed {
		c.batch = append(c.batch, zoom(at, p.Local, ours)...)
	} else if at.active != p.Local {
		c.batch = append(c.batch, command{"select-pane", "-t", p.Local})
	}
	if !at.current && (ours[d.focused(at)] != nil || s.FocusAsked) {
		c.batch = append(c.batch, command{"select-window", "-t", at.session + ":" + at.id})
	}
}
