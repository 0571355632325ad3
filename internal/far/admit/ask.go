package admit

import (
	"slices"
	"time"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// verdictGrace is how long a verdict may be due before the link's silence counts against it.
const verdictGrace = wire.Heartbeat / 2

// ask is a request that waits for the proxy's verdict. Its entry stays in the journal meanwhile,
// so the same proxy's next link is asked again under the same number.
type ask struct {
	entry wire.Entry
	call  authz.Call
	// settled is closed once grant and err are set.
	settled chan struct{}
	grant   shimapi.Grant
	err     error
}

func (a *Admitter) askOrDecide(e wire.Entry, req relay.Request) (shimapi.Grant, error) {
	gated := req.Method.Kind() == relay.Gated || req.Fault != nil
	if gated {
		a.askSlots <- struct{}{}
		defer func() { <-a.askSlots }()
	}
	q := &ask{entry: e, call: authz.Call{Request: req, Caller: e.Caller}, settled: make(chan struct{})}
	a.submit(q, gated)
	a.await(q)
	return q.grant, q.err
}

// submit asks the proxy if the request is gated and one is there to answer, and otherwise settles it.
func (a *Admitter) submit(q *ask, gated bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	inRate := a.rate.Take(time.Now(), a.rules.Policy.CallsPerSecond)
	q.call.OverRate = !inRate
	q.call.Detached = a.feed == nil || !a.feed.asking
	q.entry.Next = a.nextIDLocked()
	if a.feed != nil && a.feed.logFull && (!gated || q.call.Detached) {
		q.err = a.denyLocked(q.entry, &relay.Error{Code: relay.CodeUnavailable, Message: "refused because the user's audit log is full"})
		close(q.settled)
		return
	}
	if !gated || q.call.Detached {
		q.grant, q.err = a.decideLocked(q.entry, q.call)
		close(q.settled)
		return
	}
	q.entry.What = wire.Asked
	q.entry.Number = a.appendLocked(q.entry)
	a.asks = append(a.asks, q)
}

// nextIDLocked returns the id for a new pane. Those that waiting requests have proposed are taken.
func (a *Admitter) nextIDLocked() relay.SurfaceID {
	next := max(a.ledger.Next(), a.nextID)
	for _, q := range a.asks {
		if ledger.Opens(q.entry.Method) {
			next = max(next, q.entry.Next+1)
		}
	}
	return next
}

// await ends a link that has gone silent, which settles every request, and refuses a request that a working link leaves unanswered.
func (a *Admitter) await(q *ask) {
	asked := time.Now()
	timer := time.NewTimer(verdictGrace)
	defer timer.Stop()
	for {
		select {
		case <-q.settled:
			return
		case <-timer.C:
		}
		a.mu.Lock()
		switch {
		case !slices.Contains(a.asks, q):
		case time.Since(asked) > wire.VerdictTimeout:
			denial := &relay.Error{Code: relay.CodeUnavailable, Message: "refused because the user's machine did not answer in time"}
			a.settleLocked(q, shimapi.Grant{}, a.denyLocked(a.withdrawLocked(q), denial))
		case a.feed.conn.Silence() >= wire.SilentAfter:
			a.feed.conn.Fail(link.ErrSilent)
			timer.Reset(verdictGrace) // The same proxy's next link may take the request over.
		default:
			timer.Reset(wire.SilentAfter - a.feed.conn.Silence())
		}
		a.mu.Unlock()
	}
}

// withdrawLocked gives up waiting for a verdict, and returns the entry for the decision that takes its place.
func (a *Admitter) withdrawLocked(q *ask) wire.Entry {
	a.journal.Replace(q.entry.Withdraw())
	if ledger.Opens(q.entry.Method) {
		a.nextID = max(a.nextID, q.entry.Next+1)
		a.unsaved = true
	}
	e := q.entry
	e.Supersedes = e.Number
	return e
}

// decideAsksLocked decides every waiting request without a proxy, in order. stale refuses them, since they came under another proxy.
func (a *Admitter) decideAsksLocked(stale bool) {
	for len(a.asks) > 0 {
		q := a.asks[0]
		q.call.Detached = true
		q.call.StaleLink = stale
		grant, err := a.decideLocked(a.withdrawLocked(q), q.call)
		a.settleLocked(q, grant, err)
	}
}

func (a *Admitter) takeVerdictLocked(verdict wire.Verdict) {
	at := slices.IndexFunc(a.asks, func(q *ask) bool { return q.entry.Number == verdict.Number })
	if at < 0 {
		return
	}
	q := a.asks[at]
	answered := q.entry
	answered.What = wire.Relayed
	answered.Denial = verdict.Denial
	a.journal.Replace(answered)
	if verdict.Denial != nil {
		a.settleLocked(q, shimapi.Grant{}, verdict.Denial)
		return
	}
	plan := planner.Plan{Surface: verdict.Surface, Run: verdict.Run}
	if ledger.Opens(q.entry.Method) {
		plan.Step = planner.Open
	} else if q.entry.Method == relay.MethodRespawn {
		plan.Step = planner.Replace
	}
	a.settleLocked(q, a.grantLocked(q.entry, plan, 0), nil)
}

func (a *Admitter) settleLocked(q *ask, grant shimapi.Grant, err error) {
	q.grant, q.err = grant, err
	a.asks = slices.DeleteFunc(a.asks, func(other *ask) bool { return other == q })
	close(q.settled)
}
