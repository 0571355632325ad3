package gate

import (
	"context"
	"maps"
	"slices"

	"tethermux/authz"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// previewed is on record for a pane that is shown before its entries have arrived.
const previewed = "previewed"

func (g *Gate) reportGrant(d *decider, id relay.SurfaceID, run relay.Run) {
	bridge, err := d.ledger.Bridge(id, run)
	if err != nil {
		g.options.Warn(err.Error())
	}
	g.reported[id] = run
	g.options.Observer.Granted(id, bridge.Argv())
}

func (g *Gate) reportRelease(id relay.SurfaceID, status *int) {
	delete(g.reported, id)
	g.options.Observer.Released(id, status)
}

// reportExactly leaves the observer with these panes.
func (g *Gate) reportExactly(d *decider, runs map[relay.SurfaceID]relay.Run) {
	for id := range g.reported {
		if runs[id] == 0 {
			g.reportRelease(id, nil)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(runs)) {
		if g.reported[id] != runs[id] {
			g.reportGrant(d, id, runs[id])
			g.options.Observer.Applied(wire.Entry{What: wire.Started, Surface: id})
		}
	}
}

// Preview takes wire.Update.Preview. While a long journal arrives, the observer gets the panes that the host has
// now, as far as the policy lets a host make them alone. The ledger still follows only the entries, so a pane
// that fails its check is quarantined when its entry comes, and one that has none is released at the end.
func (f *Feed) Preview(held []wire.HeldPane) {
	_ = f.run(func() error { // A link that has ended previews nothing.
		if f.taken.Load() == nil {
			f.gate.preview(held)
		}
		return nil
	})
}

func (g *Gate) preview(held []wire.HeldPane) {
	g.previewing = true
	d := g.decider
	runs := map[relay.SurfaceID]relay.Run{}
	for _, h := range held {
		if len(runs) >= d.policies.MostPanes || !d.plausible(h) || runs[h.Surface] != 0 {
			continue
		}
		runs[h.Surface] = h.Run
		if g.reported[h.Surface] == 0 && !d.ledger.Holds(h.Surface) {
			d.note(previewed, h.Surface, "shown while its entries are on their way")
		}
	}
	g.updateExecutable()
	g.reportExactly(d, runs)
}

func (g *Gate) endPreview() {
	if !g.previewing {
		return
	}
	g.previewing = false
	g.reportExactly(g.decider, g.decider.ledger.Runs())
}

// plausible reports whether entries that have yet to come could lead to a held pane.
func (d *decider) plausible(h wire.HeldPane) bool {
	policy := d.policies.current()
	allows := func(method relay.Method) bool {
		return policy.WhenDetached == authz.DetachedAllow && !slices.Contains(policy.DenyMethods, method)
	}
	known, held := d.ledger.HeldPane(h.Surface)
	unused := h.Surface >= max(d.ledger.Next(), d.minNextID) && h.Surface <= maxSurface
	if !held && (!unused || !allows(relay.MethodSplit) || !allows(relay.MethodCreate)) {
		return false
	}
	run := max(known.Run, 1)
	return h.Run == run || h.Run > run && allows(relay.MethodRespawn)
}

// RefreshBridges has the observer given new commands, if the program that they run has moved.
func (g *Gate) RefreshBridges(ctx context.Context) {
	_ = g.queue.run(ctx, func() error { // The commands that the observer has will mostly do.
		g.updateExecutable()
		return nil
	})
}

func (g *Gate) updateExecutable() {
	if g.options.Executable == nil || g.decider == nil {
		return
	}
	path, err := g.options.Executable()
	if err != nil {
		g.options.Warn(err.Error())
	} else if path != g.executable {
		g.executable = path
		g.decider.ledger.SetExecutable(path)
		for id, run := range g.reported {
			g.reportGrant(g.decider, id, run)
		}
	}
}
