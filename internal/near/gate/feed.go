package gate

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Feed takes one link's journal to the gate. A gate that is slow holds the journal's stream back, and nothing else.
type Feed struct {
	gate    *Gate
	conn    *link.Conn
	missed  func()
	serving atomic.Bool
	// taken is the last entry that the gate has taken, once it has had all from before the link.
	taken    atomic.Pointer[uint64]
	progress syncutil.Broadcast

	// These belong to the queue's goroutine. journal is nil until the daemon has opened it.
	journal                          *link.Stream
	ackDue, gapReported, panesSought bool
	// due counts the entries after first and up to last that have yet to come again.
	first, due uint64
	// last is the last entry from before the link, and policies are those that the daemon may have had until then. policy is the one that the link brought.
	last     uint64
	policies []authz.Policy
	policy   authz.Policy
	// attached is when the link began. swept is set once the receipts from before that are due to be removed.
	attached time.Time
	swept    bool
	// touched has the panes that this link's entries have granted or released.
	touched map[relay.SurfaceID]bool
}

// Attach records a new link to the daemon of Begin, which brought it this policy.
// missed is called on the gate's goroutine if the link has missed entries; see Reconcile.
func (g *Gate) Attach(conn *link.Conn, welcome wire.Welcome, policy authz.Policy, missed func()) *Feed {
	f := &Feed{gate: g, conn: conn, last: welcome.Last, policy: policy, missed: missed, attached: time.Now(), touched: map[relay.SurfaceID]bool{}}
	detail := ""
	if welcome.Created {
		detail = audit.Created
	}
	g.queue.add(0, func() {
		g.feed = f
		d := g.decider
		d.acknowledged = welcome.Acknowledged
		d.counts = welcome.Last > 0
		d.hasGap, d.live = false, false
		f.first = min(max(welcome.Acknowledged, d.applied), f.last)
		f.due = f.last - f.first
		f.policies = slices.Clone(d.policies.Given)
		d.note(audit.Connect, relay.NoSurface, detail)
		for _, id := range g.adopted {
			d.note(audit.Adopt, id, "the host says that it was already running when this machine attached")
		}
		g.adopted = nil
	})
	return f
}

// Serve serves the daemon's wire.Journal. An entry that cannot be taken ends the link, and the next one brings it again.
func (f *Feed) Serve(s *link.Stream) error {
	alreadyServing := f.serving.Swap(true)
	if alreadyServing {
		return fmt.Errorf("%w: a second journal", link.ErrProtocol)
	}
	err := f.run(func() error {
		f.journal = s
		f.answer(wire.Answer{Quarantine: f.gate.Quarantined(), LogFull: new(f.gate.records.full)})
		return nil
	})
	for err == nil {
		var e wire.Entry
		e, err = link.Receive[wire.Entry](s)
		if err == nil {
			err = f.run(func() error { return f.take(e) })
		}
	}
	if !f.gate.closing.Load() { // A gate that is closing still has its last acknowledgement to send.
		f.conn.Fail(err)
	}
	<-s.Context().Done()
	return err
}

// run has the gate's goroutine call job, unless another link has been attached since.
func (f *Feed) run(job func() error) error {
	return f.gate.queue.run(f.conn.Context(), func() error {
		if f.gate.feed != f {
			return link.Lost
		}
		return job()
	})
}

func (f *Feed) answer(answer wire.Answer) {
	if f.journal != nil {
		link.Post(f.journal, answer)
	}
}

// Await waits until the gate has taken the entries up to last, and reports false if ctx or the link ends first.
func (f *Feed) Await(ctx context.Context, last uint64) bool {
	for {
		progress := f.progress.Next()
		if taken := f.taken.Load(); taken != nil && *taken >= last {
			return true
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return false
		case <-f.conn.Context().Done():
			return false
		}
	}
}

func (f *Feed) take(e wire.Entry) (err error) {
	if e.What == wire.Live {
		f.catchUp(e.Number)
	} else {
		err = f.takeEntry(e)
	}
	if e.What == wire.Live || f.taken.Load() != nil {
		f.taken.Store(new(max(f.gate.decider.applied, e.Number)))
		f.progress.Notify()
	}
	f.acknowledgeAfter(wire.AckDelay)
	return err
}

func (f *Feed) takeEntry(e wire.Entry) error {
	g := f.gate
	d := f.gate.decider
	if ledger.Starts(e.Method) {
		g.updateExecutable()
	}
	if f.first < e.Number && e.Number <= f.last && f.due > 0 {
		f.due--
	}
	result, err := d.take(e)
	if result.verdict != nil {
		f.answer(wire.Answer{Verdict: result.verdict})
	}
	if result.quarantined != relay.NoSurface || len(d.quarantined) != len(g.Quarantined()) {
		g.quarantined.Store(new(d.quarantinedIDs()))
	}
	if result.quarantined != relay.NoSurface {
		f.answer(wire.Answer{Quarantine: []relay.SurfaceID{result.quarantined}})
		g.options.Warn(fmt.Sprintf("a pane that the host started against the policy is quarantined; see `tethermux ls` and `tethermux audit %s --denied`", g.options.Name))
	}
	for _, id := range d.changed {
		if len(f.touched) < maxTouched {
			f.touched[id] = true
		}
		switch h, held := d.ledger.HeldPane(id); {
		case held && g.previewing:
		case held:
			g.reportGrant(d, id, h.Run)
		case e.What == wire.Asked || e.What == wire.Decided:
			g.reportRelease(id, nil)
		default:
			g.reportRelease(id, new(ExitStatus(e.Status)))
		}
	}
	if result.fresh && (e.What != wire.Started || !g.previewing) {
		g.options.Observer.Applied(e)
	}
	return err
}

// catchUp follows the entries that the daemon had made before it could ask this link.
func (f *Feed) catchUp(last uint64) {
	g := f.gate
	g.endPreview()
	g.decider.live = true
	g.decider.expectThrough(last)
	g.confirm(f.policy)
	f.reportGap()
	if f.due > 0 { // `audit` may have flagged the gap already.
		f.findPanes()
	}
}

func (f *Feed) acknowledgeAfter(delay time.Duration) {
	if !f.ackDue {
		f.ackDue = true
		time.AfterFunc(delay, func() { f.gate.queue.add(0, f.acknowledge) })
	}
}

// acknowledge lets the daemon forget what is on disk here. The sync does not hold up the gate.
func (f *Feed) acknowledge() {
	g := f.gate
	f.ackDue = false
	if g.feed != f {
		return
	}
	f.reportGap()
	g.warnOfRotation()
	if g.records.flush() != nil {
		f.acknowledgeAfter(wire.Heartbeat)
		return
	}
	held := g.records.repeats.heldEntries()
	if held > 0 {
		f.acknowledgeAfter(repeatPause)
	}
	go f.syncAndAcknowledge(g.records.log, g.decider.written-held)
}

func (f *Feed) syncAndAcknowledge(log *audit.Log, number uint64) {
	err := log.Sync()
	f.gate.queue.add(0, func() {
		if err != nil {
			f.gate.records.setHealth(err)
			f.acknowledgeAfter(wire.Heartbeat)
			return
		}
		f.answer(wire.Answer{Acknowledged: number})
		f.forgetReceiptsLater(number)
	})
}
