package gate

import (
	"fmt"
	"slices"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// maxTouched bounds what a link remembers for Reconcile.
const maxTouched = 1 << 16

// gap is a range of a daemon's entries that never came, and the time between the entries around it.
type gap struct {
	first, last uint64
	from, until time.Time
}

// expect notes which entries before this one are missing.
func (d *decider) expect(e wire.Entry) {
	if len(d.records.unread) > 0 {
		return // The log has not been read yet, so what it lacks is not known.
	}
	missing := gap{first: max(d.applied, d.recorded) + 1, last: e.Number - 1, from: d.lastAt, until: time.Now()}
	// The host's clock may be wrong, so its time counts only if it fits between the last entry and now.
	fits := e.Time.After(missing.from) && e.Time.Before(missing.until)
	if fits {
		missing.until = e.Time
	}
	if e.Number > d.recorded && (fits || e.Time.IsZero()) {
		d.lastAt = missing.until
	}
	if missing.first <= missing.last {
		d.flagGap(missing, false)
	}
}

// expectThrough notes that the daemon has sent all that it has up to last.
func (d *decider) expectThrough(last uint64) {
	first := max(d.applied, d.recorded) + 1
	if len(d.records.unread) > 0 || last < first {
		return
	}
	d.applied, d.written = last, last
	missing := gap{first: first, last: last, from: d.lastAt, until: time.Now()}
	d.lastAt = missing.until
	d.flagGap(missing, true)
}

// flagGap numbers the record of a gap that no entry follows, so that the next proxy does not flag it again.
func (d *decider) flagGap(missing gap, atEnd bool) {
	r := audit.Record{Event: audit.Lifecycle, What: audit.Gap, Detail: "they were lost with the host's journal, or another computer collected them"}
	r.From = missing.from
	r.Until = missing.until
	r.Flag = fmt.Sprintf("the host's entries %d to %d are missing from this log", missing.first, missing.last)
	switch {
	case !d.counts:
	case missing.last <= d.acknowledged:
		r.Detail = "the host says that they were collected elsewhere, as by another computer"
	case missing.first > d.acknowledged:
		r.Detail = "they were lost with the host's journal"
	}
	if atEnd {
		r.Number = missing.last
	}
	d.record(r)
	d.hasGap = true
}

// reportGap tells of the first gap on a link.
func (f *Feed) reportGap() {
	g := f.gate
	if !g.decider.hasGap || f.gapReported || g.previewing {
		return
	}
	f.gapReported = true
	g.options.Warn(fmt.Sprintf("some of what the team did is missing from this audit log; see `tethermux audit %s --denied`", g.options.Name))
	f.findPanes()
}

func (f *Feed) findPanes() {
	if !f.panesSought {
		f.panesSought = true
		f.missed()
	}
}

// Reconcile takes the host's word on which panes there are, after a gap that may have held their opening or end.
// The gate must have taken the entries up to the status's Last. It calls then on the gate's goroutine.
func (f *Feed) Reconcile(status wire.Status, then func()) {
	_ = f.run(func() error { // The next link looks for lost panes again.
		g := f.gate
		d := f.gate.decider
		listed := map[relay.SurfaceID]bool{}
		for _, pane := range status.Panes {
			listed[pane.ID] = true
		}
		// An entry on this link is newer than the list may be.
		stale := func(id relay.SurfaceID) bool { return f.touched[id] || len(f.touched) >= maxTouched }
		for _, id := range d.ledger.Surfaces() {
			if !listed[id] && !stale(id) {
				d.ledger.Release(id)
				d.record(audit.Record{Event: audit.Outcome, What: audit.Closed, SurfaceID: id.String(), Detail: "the host no longer has it; its own entry is missing"})
				g.reportRelease(id, nil)
			}
		}
		for _, pane := range status.Panes {
			if id := pane.ID; id >= 0 && id <= maxSurface && !stale(id) && !d.ledger.Holds(id) && !d.quarantined[id] && len(d.quarantined) < maxQuarantined {
				f.adoptLost(id)
			}
		}
		g.quarantined.Store(new(d.quarantinedIDs()))
		then()
		return nil
	})
}

func (f *Feed) adoptLost(id relay.SurfaceID) {
	g := f.gate
	d := f.gate.decider
	if d.ledger.Len() >= d.policies.MostPanes || !slices.ContainsFunc(f.policies, opensDetached) {
		d.quarantine(id)
		d.note(audit.Quarantine, id, "its entry is missing, and the policy would have denied it")
		f.answer(wire.Answer{Quarantine: []relay.SurfaceID{id}})
		return
	}
	d.ledger.Hold(wire.HeldPane{Surface: id, Maker: relay.NoSurface, Run: 1})
	d.record(audit.Record{Event: audit.Lifecycle, What: audit.Adopt, SurfaceID: id.String(), Flag: "the entry that says what it runs is missing"})
	g.reportGrant(d, id, 1)
	g.options.Observer.Applied(wire.Entry{What: wire.Started, Surface: id})
}

// opensDetached reports whether a policy lets a daemon open any pane by itself.
func opensDetached(policy authz.Policy) bool {
	return policy.WhenDetached == authz.DetachedAllow &&
		(!slices.Contains(policy.DenyMethods, relay.MethodSplit) || !slices.Contains(policy.DenyMethods, relay.MethodCreate))
}
