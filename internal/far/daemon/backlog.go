package daemon

import (
	"maps"
	"math"
	"slices"
	"time"

	"tethermux/internal/shared/wire"
)

const (
	// The bounds of one part of a long journal.
	minPart = 8 << 10
	maxPart = 1 << 20
	// partDelay is how long a part may take beyond the quickest, and so about how long an echo may wait behind one.
	partDelay = 250 * time.Millisecond
)

// sendBacklog sends a long journal in parts that leave room for the panes, and then the link's live entries.
// Meanwhile the daemon decides as it does with no link, since a question would have to wait behind the journal.
func (a *admitter) sendBacklog(l *link) {
	quickest := time.Duration(math.MaxInt64)
	for size := minPart; ; {
		frames, last := a.journal.Backlog(size)
		if len(frames) == 0 {
			break
		}
		sent := time.Now()
		l.conn.Send(frames...)
		for acknowledged := false; !acknowledged; {
			acknowledged = a.journal.WaitFor(last, time.Second)
			if l.isFenced() {
				return
			}
		}
		took := time.Since(sent)
		quickest = min(quickest, took)
		growth := min(float64(quickest+partDelay)/float64(took), 2)
		size = min(max(int(float64(size)*growth), minPart), maxPart)
	}
	a.journal.Load(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.uplink.whileCurrent(l, func() {
			a.journal.Attach(l.conn, a.heldFrameLocked())
			l.conn.Send(wire.Frame{Kind: wire.KindHeld})
			l.behind = false
		})
	})
}

// sendHeldLocked tells a proxy that is behind with the journal which panes are open now.
func (a *admitter) sendHeldLocked() {
	if l := a.uplink.current(); l != nil && l.behind {
		l.conn.Send(a.heldFrameLocked())
	}
}

func (a *admitter) heldFrameLocked() wire.Frame {
	open := []wire.Holding{}
	for _, id := range slices.Sorted(maps.Keys(a.panes)) {
		if held, ok := a.ledger.Holding(id); ok && !a.panes[id].quarantined {
			open = append(open, held)
		}
	}
	return wire.Message(wire.KindHeld, 0, open)
}

// streamJournal brings a proxy that is behind up to date.
func (d *Daemon) streamJournal(l *link) {
	defer d.log.recoverFrom("stopped sending the journal")
	d.admitter.sendBacklog(l)
	if !l.isFenced() {
		d.updates.sendAll(l.conn) // for the panes that the proxy would not show ahead of their entries
	}
}
