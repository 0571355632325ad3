package gate

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// ackDelay gathers entries, so that one sync covers many.
	ackDelay = 200 * time.Millisecond
	// pacedAckDelay is for a long journal, whose next part waits for the acknowledgement.
	pacedAckDelay = 20 * time.Millisecond
)

// Feed passes one link's frames to the gate, and never waits for it. Once a frame finds the queue full,
// all later ones are dropped too. The link is ended when the gate reaches that gap, and the next link
// brings again what was not acknowledged.
type Feed struct {
	gate       *Gate
	conn       *wire.Conn
	overflowed atomic.Bool

	// These belong to the queue's goroutine.
	failed, ackDue, gapReported, panesSought bool
	// due counts the entries after first and up to last that have yet to come again.
	first, due uint64
	// last is the welcome's, and policies are those that the daemon may have had before it.
	last     uint64
	policies []authz.Policy
	// touched has the panes that this link's entries have granted or released.
	touched map[relay.SurfaceID]bool
	// afterPreview is the CaughtUp that waits for the end of a long journal.
	afterPreview func()
}

// Attach records a new link to the daemon of Begin, and tells it which panes are quarantined.
func (g *Gate) Attach(conn *wire.Conn, welcome wire.Welcome) *Feed {
	f := &Feed{gate: g, conn: conn, last: welcome.Last, touched: map[relay.SurfaceID]bool{}}
	detail := ""
	if welcome.Created {
		detail = audit.Created
	}
	g.queue.add(0, func() {
		g.feed = f
		d := g.decider
		d.acknowledged = welcome.Acknowledged
		d.counts = welcome.Last > 0
		d.hasGap = false
		f.first = min(max(welcome.Acknowledged, d.last.number), f.last)
		f.due = f.last - f.first
		f.policies = slices.Clone(d.policies.Given)
		d.note(audit.Connect, relay.NoSurface, detail)
		for _, id := range g.adopted {
			d.note(audit.Adopt, id, "on the host's word")
		}
		g.adopted = nil
		for _, id := range g.Quarantined() {
			conn.Send(wire.Frame{Kind: wire.KindQuarantine, Stream: uint32(id)})
		}
	})
	return f
}

// InOrder has the gate's goroutine call handle, after the entries that came before the frame. An error ends the link.
func (f *Feed) InOrder(frame wire.Frame, handle func(wire.Frame) error) {
	if f.overflowed.Load() {
		return
	}
	g := f.gate
	frame.Payload = bytes.Clone(frame.Payload)
	queued := g.queue.add(len(frame.Payload)+jobOverhead, func() {
		// Each entry could wait for a log that is locked, and so delay the exit.
		if f.failed || g.closing.Load() && len(g.records.backlog) > 0 {
			f.failed = true
		} else if err := handle(frame); err != nil {
			f.fail(err)
		}
	})
	if !queued && !g.closing.Load() {
		f.overflowed.Store(true)
		g.options.Warn("the audit log is stalled, so the team's calls wait; the host keeps what is not on record")
		g.queue.add(0, func() { f.fail(errBehind) })
	}
}

func (f *Feed) fail(err error) {
	f.failed = true
	f.conn.Fail(err)
}

// Entry queues a KindEntry frame.
func (f *Feed) Entry(frame wire.Frame) { f.InOrder(frame, f.take) }

func (f *Feed) take(frame wire.Frame) error {
	e, err := wire.ParseEntry(frame)
	if err != nil {
		return err
	}
	g := f.gate
	d := f.gate.decider
	if e.What == wire.Asked {
		g.endPreview()
	}
	if ledger.Starts(e.Method) {
		g.updateExecutable()
	}
	if f.first < e.Number && e.Number <= f.last && f.due > 0 {
		f.due--
	}
	result, err := d.take(e)
	if result.verdict != nil {
		f.conn.Send(wire.Message(wire.KindVerdict, 0, *result.verdict))
	}
	if result.quarantined != relay.NoSurface || len(d.quarantined) != len(g.Quarantined()) {
		g.quarantined.Store(new(d.quarantinedIDs()))
	}
	if result.quarantined != relay.NoSurface {
		f.conn.Send(wire.Frame{Kind: wire.KindQuarantine, Stream: uint32(result.quarantined)})
		g.options.Warn(fmt.Sprintf("a pane that the host started against the policy is quarantined; see `tethermux ls` and `tethermux audit %s --denied`", g.options.Name))
	}
	for _, id := range d.changed {
		if len(f.touched) < maxTouched {
			f.touched[id] = true
		}
		switch h, held := d.ledger.Holding(id); {
		case held && g.previewing:
		case held:
			g.reportGrant(d, id, h.Run)
		case e.What == wire.Asked || e.What == wire.Decided:
			g.reportRelease(id, 0)
		default:
			g.reportRelease(id, ExitStatus(e.Status))
		}
	}
	if result.fresh && (e.What != wire.Started || !g.previewing) {
		g.options.Observer.Applied(e)
	}
	if g.previewing {
		f.acknowledgeAfter(pacedAckDelay)
	} else {
		f.acknowledgeAfter(ackDelay)
	}
	return err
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
	g.decider.flagSuspected()
	f.reportGap()
	g.warnOfRotation()
	if g.previewing { // the next part of the journal waits for all of this one
		g.records.endRepeats(time.Now())
	}
	if g.records.flush() != nil {
		f.acknowledgeAfter(wire.Heartbeat)
		return
	}
	held := g.records.repeats.heldEntries()
	if held > 0 {
		f.acknowledgeAfter(repeatPause)
	}
	go f.syncAndAcknowledge(g.records.log, g.decider.applied-held)
}

func (f *Feed) syncAndAcknowledge(log *audit.Log, number uint64) {
	err := log.Sync()
	if err == nil {
		f.conn.SendNumber(wire.KindAck, 0, number, nil)
		return
	}
	f.gate.queue.add(0, func() {
		f.gate.records.setHealth(err)
		f.acknowledgeAfter(wire.Heartbeat)
	})
}
