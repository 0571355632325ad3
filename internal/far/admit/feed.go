package admit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"tethermux/internal/far/journal"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// Feed sends the journal to one proxy over one link, and takes its answers.
type Feed struct {
	admitter *Admitter
	conn     *link.Conn
	proxy    string
	reader   *journal.Reader
	// behind is set while a long journal is being sent. liveAfter is the last entry from before it was cleared.
	// The admitter's lock guards both, and only Run changes them after Attach.
	behind    bool
	liveAfter uint64
	// asking is set once requests wait for this proxy's verdicts. The admitter's lock guards it.
	asking bool
	// logFull is set while the proxy's audit log is. The admitter's lock guards it.
	logFull bool
}

// Attach makes a link the one that is asked, in place of any other, and describes the workspace as it was before the entries to come.
func (a *Admitter) Attach(conn *link.Conn, proxy string) (*Feed, wire.Welcome) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f := &Feed{admitter: a, conn: conn, proxy: proxy, reader: a.journal.NewReader()}
	f.behind = f.reader.Behind()
	f.asking = !f.behind
	if a.feed != nil && (a.feed.proxy != proxy || f.behind) {
		a.decideAsksLocked(a.feed.proxy != proxy)
	}
	a.feed = f
	a.journal.Spool(f.behind)
	f.liveAfter = a.journal.Last()
	return f, a.welcomeLocked()
}

// Detach has the daemon decide by itself, unless another link has been attached since.
func (f *Feed) Detach() {
	a := f.admitter
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.feed == f {
		a.feed = nil
		a.journal.Spool(true)
		a.decideAsksLocked(false)
		a.changed.Broadcast()
	}
}

// Run sends every entry that is not acknowledged and then each new one, until the link ends.
// caughtUp is called once a long journal has all been sent.
func (f *Feed) Run(caughtUp func()) {
	call := wire.Journal.Start(f.conn, wire.JournalRequest{}, link.Window)
	defer func() { f.conn.Fail(cmp.Or(context.Cause(call.Context()), error(link.Cancelled))) }() // Without its journal a link can give no verdict.
	call.Push(func(m link.Message) error {
		call.Release(m.Cost())
		answer, err := link.Decode[wire.Answer](m.Payload)
		f.take(answer)
		return err
	})
	if f.behind {
		call.SetClass(link.Backlog)
		// The team works on meanwhile, but only for as long as a proxy may take over a verdict.
		defer time.AfterFunc(wire.VerdictTimeout, f.startAsking).Stop()
	}
	marked, wasBehind := false, f.behind
	markOnce := func() {
		if !marked && !f.behind {
			marked = true
			link.Post(call.Stream, wire.Entry{What: wire.Live, Number: f.liveAfter})
			if wasBehind {
				caughtUp()
			}
		}
	}
	for {
		if f.behind && !f.reader.Behind() {
			f.startAsking()
			f.goLive()
			call.SetClass(link.Control)
		}
		entries, more := f.reader.Next()
		for _, e := range entries {
			if e.Number > f.liveAfter {
				markOnce()
			}
			if link.Send(call.Stream, e) != nil {
				return
			}
		}
		if len(entries) > 0 || f.behind {
			continue
		}
		markOnce()
		select {
		case <-more:
		case <-call.Context().Done():
			return
		}
	}
}

func (f *Feed) startAsking() {
	a := f.admitter
	a.mu.Lock()
	defer a.mu.Unlock()
	f.asking = true
	if a.feed == f {
		a.journal.Spool(false)
	}
}

func (f *Feed) goLive() {
	a := f.admitter
	a.mu.Lock()
	defer a.mu.Unlock()
	f.behind = false
	f.liveAfter = a.journal.Last()
}

// take ignores what comes on a link that has been replaced.
func (f *Feed) take(answer wire.Answer) {
	a := f.admitter
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.feed != f {
		return
	}
	defer a.saveLocked()
	if answer.Verdict != nil {
		a.takeVerdictLocked(*answer.Verdict)
	}
	if answer.LogFull != nil {
		f.logFull = *answer.LogFull
	}
	for _, id := range answer.Quarantine {
		if p := a.panes[id]; p != nil {
			p.quarantined = true
			a.unsaved = true
		}
	}
	if answer.Acknowledged > 0 {
		a.acknowledgeLocked(answer.Acknowledged)
	}
}

// Preview returns the panes that are open now, if the proxy is so far behind with the journal that it cannot know them.
// Otherwise it returns nil.
func (f *Feed) Preview() (open []wire.HeldPane) {
	a := f.admitter
	a.mu.Lock()
	defer a.mu.Unlock()
	if !f.behind {
		return nil
	}
	open = []wire.HeldPane{}
	for _, id := range slices.Sorted(maps.Keys(a.panes)) {
		if held, ok := a.ledger.HeldPane(id); ok && !a.panes[id].quarantined {
			open = append(open, held)
		}
	}
	return open
}

// AwaitAcknowledged waits at most so long for the proxy to have every entry on record, and reports whether it has.
func (f *Feed) AwaitAcknowledged(limit time.Duration) bool {
	a := f.admitter
	a.mu.Lock()
	defer a.mu.Unlock()
	whole := func() bool { return a.acknowledged >= a.journal.Last() }
	syncutil.WaitFor(&a.changed, limit, func() bool { return whole() || a.feed != f })
	return whole()
}
