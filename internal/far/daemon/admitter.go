package daemon

import (
	"fmt"
	"strconv"
	"time"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

const (
	// A link is dropped if a verdict has been due for verdictGrace and it has been silent for
	// verdictSilence, or if the proxy talks but gives no verdict for verdictLimit.
	verdictGrace   = time.Second
	verdictSilence = 3 * time.Second
	verdictLimit   = time.Minute
	// maxArgv is the size from which an argv is cut for the record.
	maxArgv = 256 << 10
)

// Admit implements shimapi.Host.
func (d *daemon) Admit(from shimapi.Origin, req relay.Request) (shimapi.Grant, error) {
	asks := req.Method.Kind() == relay.Gated || req.Fault != nil
	if asks {
		d.asking.Lock()
		defer d.asking.Unlock()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !asks && req.Method.Kind() == relay.Read && !d.rules.Reads {
		if plan, denial := d.ledger.Decide(d.rules.Policy, authz.Call{Request: req, Caller: from.Caller}, 0); denial == nil {
			return shimapi.Grant{Surface: plan.Surface, Run: plan.Run, Done: func(error) {}}, nil
		}
	}
	e := d.describe(from, req)
	if len(e.Line) > relay.MaxRequest {
		return shimapi.Grant{}, d.refuse(e, relay.Decode(e.Line))
	}
	overRate := !d.rate.Take(time.Now(), d.rules.Policy.CallsPerSecond)
	// A request belongs to the proxy that it came under. A reconnect of that one may be asked again.
	proxy := d.proxy
	for asks && d.link != nil && d.proxy == proxy {
		asked, verdict, answered := d.ask(e)
		switch {
		case answered && verdict.Denial != nil:
			return shimapi.Grant{}, verdict.Denial
		case answered:
			return d.grant(e, planOf(req, verdict), 0), nil
		case e.Supersedes == 0:
			e.Supersedes = asked
		}
	}
	return d.decide(e, authz.Call{Request: req, Caller: from.Caller, StaleLink: d.proxy != proxy, Detached: d.link == nil, OverRate: overRate})
}

// describe returns the entry for a request.
func (d *daemon) describe(from shimapi.Origin, req relay.Request) wire.Entry {
	e := wire.Entry{Method: req.Method, Caller: from.Caller, Surface: req.Surface, Argv: from.Argv, Line: from.Line}
	if e.Line == nil {
		req.ID = "r" + strconv.FormatUint(d.number+1, 10)
		e.Line = relay.Encode(req)
	}
	e.RequestID = req.ID
	return e
}

// ask waits, without the lock, for the current link's verdict. One that a replaced link gave does not count.
func (d *daemon) ask(e wire.Entry) (number uint64, verdict wire.Verdict, answered bool) {
	l, proxy := d.link, d.proxy
	e.What, e.Next = wire.Asked, d.ledger.Next()
	e = d.stamp(e)
	l.conn.Send(e.Frame())
	d.mu.Unlock()
	verdict, answered = l.await(e.Number)
	d.mu.Lock()
	if !answered {
		d.dropLocked(l)
	}
	return e.Number, verdict, answered && (d.link == l || d.link == nil && d.proxy == proxy)
}

func (l *link) await(number uint64) (wire.Verdict, bool) {
	asked := time.Now()
	timer := time.NewTimer(verdictGrace)
	defer timer.Stop()
	for {
		select {
		case verdict := <-l.verdicts:
			if verdict.Number == number {
				return verdict, true
			}
		case <-l.gone:
			return wire.Verdict{}, false
		case <-timer.C:
			left := verdictSilence - l.conn.Silence()
			if left <= 0 || time.Since(asked) > verdictLimit {
				return wire.Verdict{}, false
			}
			timer.Reset(left)
		}
	}
}

func planOf(req relay.Request, verdict wire.Verdict) planner.Plan {
	plan := planner.Plan{Surface: verdict.Surface, Run: verdict.Run}
	switch req.Method {
	case relay.MethodSplit, relay.MethodCreate:
		plan.Step = planner.Open
	case relay.MethodRespawn:
		plan.Step = planner.Replace
	}
	return plan
}

// decide is the gate without the proxy. What cannot be put on record is refused.
func (d *daemon) decide(e wire.Entry, call authz.Call) (shimapi.Grant, error) {
	plan, denial := d.ledger.Decide(d.rules.Policy, call, 0)
	e.What, e.Next, e.Denial = wire.Decided, d.ledger.Next(), denial
	number, err := d.recordOrFail(e)
	switch {
	case denial != nil:
		return shimapi.Grant{}, denial
	case err != nil:
		return shimapi.Grant{}, &relay.Error{Code: relay.CodeUnavailable, Message: fmt.Sprintf("refused while the user is not connected: %v", err)}
	}
	return d.grant(e, plan, number), nil
}

// refuse records a faulty request that is too large to relay.
func (d *daemon) refuse(e wire.Entry, req relay.Request) *relay.Error {
	e.What, e.Denial, e.Line = wire.Decided, req.Fault, relay.Encode(req)
	d.record(e)
	return req.Fault
}

// grant enters a plan. If the daemon made it, decided is the number of the entry that says so.
func (d *daemon) grant(e wire.Entry, plan planner.Plan, decided uint64) shimapi.Grant {
	if held, _ := d.ledger.Holding(plan.Surface); plan.Step == planner.Replace {
		plan.Run = max(plan.Run, held.Run+1)
	}
	d.ledger.Commit(plan, e.Caller)
	if plan.Step == planner.Open {
		d.surfaces[plan.Surface] = &surface{born: decided}
	}
	outcome := wire.Entry{What: wire.Started, RequestID: e.RequestID, Method: e.Method, Caller: e.Caller, Surface: plan.Surface}
	done := func(err error) {
		if err != nil {
			outcome.What, outcome.Detail = wire.Failed, err.Error()
		} else if plan.Step != planner.Open && plan.Step != planner.Replace {
			return
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		if number := d.record(outcome); err != nil && plan.Step == planner.Open {
			d.retire(plan.Surface, number)
		} else if s := d.surfaces[plan.Surface]; s != nil && err == nil {
			s.opened = true
		}
	}
	return shimapi.Grant{Surface: plan.Surface, Run: plan.Run, Done: done}
}

// Unsupported implements shimapi.Host.
func (d *daemon) Unsupported(from shimapi.Origin, reason string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record(wire.Entry{What: wire.Unsupported, Caller: from.Caller, Surface: relay.NoSurface, Argv: from.Argv, Detail: reason})
}
