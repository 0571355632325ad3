package daemon

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/authz"
	"tethermux/internal/far/journal"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// admitter is the daemon's side of the gate. It asks the proxy or decides by itself, and makes
// every entry, so that entries are in the order of the ledger's changes.
type admitter struct {
	// greeting is the part of every welcome that does not change.
	greeting wire.Welcome
	uplink   *uplink
	journal  *journal.Journal

	// requests counts the ids given to requests from tmux commands.
	requests atomic.Uint64
	// asking lets one request at a time wait for a verdict.
	asking sync.Mutex

	mu        sync.Mutex
	grantDone sync.Cond
	rules     wire.Rules
	ledger    *ledger.Ledger
	rate      authz.Rate
	panes     map[relay.SurfaceID]*grantedPane
	// retiring lists the closed panes whose last entry is not acknowledged, oldest first.
	retiring     []relay.SurfaceID
	acknowledged uint64
}

// newAdmitter returns an admitter that holds the lead, and its journal.
func newAdmitter(greeting wire.Welcome, rules wire.Rules, up *uplink, journalPaths []string) *admitter {
	a := &admitter{
		greeting: greeting, uplink: up, rules: rules,
		ledger: ledger.New(planner.Snapshot{Workspace: greeting.Workspace, PTY: true}),
		panes:  map[relay.SurfaceID]*grantedPane{relay.Lead: {}},
	}
	a.grantDone.L = &a.mu
	a.journal = journal.New(journalPaths, a.journalHeader)
	a.ledger.Hold(wire.Holding{Surface: relay.Lead, Maker: relay.NoSurface, Run: 1})
	return a
}

// attach makes l the current link, and sends it the welcome and the entries that are not acknowledged,
// unless those are so many that they are left to sendBacklog.
func (a *admitter) attach(l *link, offer linkOffer, created bool, redactor *redact.Redactor) {
	if offer.Paced {
		frames, _ := a.journal.Backlog(1)
		l.behind = len(frames) > 0
	}
	greet := func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.rules = offer.Rules
		a.journal.SetRedactor(redactor)
		a.uplink.replace(l, offer.Proxy, func(warnings []string) {
			welcome := a.welcomeLocked()
			welcome.Created = created
			welcome.Warnings = append(warnings, offer.Warnings...)
			frame := wire.Message(wire.KindWelcome, 0, welcome)
			if l.behind {
				l.conn.Send(frame, a.heldFrameLocked())
				return
			}
			a.journal.Attach(l.conn, frame)
			if offer.Paced {
				l.conn.Send(wire.Frame{Kind: wire.KindHeld})
			}
		})
	}
	if l.behind {
		greet()
	} else {
		a.journal.Load(greet)
	}
}

// admit puts a request through the gate. With no link it waits for the journal's disk, and
// refuses what cannot be put on record.
func (a *admitter) admit(from shimapi.Origin, req relay.Request) (shimapi.Grant, error) {
	if from.User != nil {
		return a.admitUser(from, req)
	}
	asks := req.Method.Kind() == relay.Gated || req.Fault != nil
	if grant, ok := a.unrecordedRead(from, req); ok {
		return grant, nil
	}
	e := a.entryFor(from, req)
	if len(e.Line) > relay.MaxRequest {
		return shimapi.Grant{}, a.refuseOversized(from, relay.Decode(e.Line))
	}
	if asks {
		a.asking.Lock()
		defer a.asking.Unlock()
	}
	// Checked first too, so that a failing disk does not fill memory with refused requests.
	if err := a.journal.Sync(); err != nil {
		return shimapi.Grant{}, unrecordable(err)
	}
	grant, err := a.askOrDecide(e, req, asks)
	failure := a.journal.Sync()
	if err == nil && failure != nil {
		grant.Done(failure)
		return shimapi.Grant{}, unrecordable(failure)
	}
	return grant, err
}

func unrecordable(err error) *relay.Error {
	return &relay.Error{Code: relay.CodeUnavailable, Message: fmt.Sprintf("refused while the user is not connected: %v", err)}
}

// unrecordedRead grants an allowed read, unless reads are recorded.
func (a *admitter) unrecordedRead(from shimapi.Origin, req relay.Request) (shimapi.Grant, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if req.Method.Kind() != relay.Read || req.Fault != nil || a.rules.Reads {
		return shimapi.Grant{}, false
	}
	plan, denial := a.ledger.Decide(a.rules.Policy, authz.Call{Request: req, Caller: from.Caller}, 0)
	return shimapi.Grant{Surface: plan.Surface, Run: plan.Run, Done: func(error) {}}, denial == nil
}

func (a *admitter) entryFor(from shimapi.Origin, req relay.Request) wire.Entry {
	e := wire.Entry{Method: req.Method, Caller: from.Caller, Surface: req.Surface, Argv: from.Argv, Line: from.Line}
	if e.Line == nil {
		req.ID = "r" + strconv.FormatUint(a.requests.Add(1), 10)
		e.Line = relay.Encode(req)
	}
	e.RequestID = req.ID
	return e
}

func (a *admitter) askOrDecide(e wire.Entry, req relay.Request, asks bool) (shimapi.Grant, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	overRate := !a.rate.Take(time.Now(), a.rules.Policy.CallsPerSecond)
	// A request belongs to the proxy that it came under. A reconnect of that one may be asked again.
	l, owner := a.uplink.state()
	proxy := owner
	for asks && l != nil && !l.behind && proxy == owner {
		number, verdict, answered := a.askLocked(l, e)
		asked := l
		l, proxy = a.uplink.state()
		// A verdict from a link that has been replaced does not count.
		answered = answered && (l == asked || l == nil && proxy == owner)
		switch {
		case answered && verdict.Denial != nil:
			return shimapi.Grant{}, verdict.Denial
		case answered:
			return a.grantLocked(e, planOf(req, verdict), 0), nil
		case e.Supersedes == 0:
			e.Supersedes = number
		}
	}
	call := authz.Call{Request: req, Caller: e.Caller, StaleLink: proxy != owner, Detached: l == nil || l.behind, OverRate: overRate}
	plan, denial := a.ledger.Decide(a.rules.Policy, call, 0)
	e.What = wire.Decided
	e.Next = a.ledger.Next()
	e.Denial = denial
	number := a.journal.Append(e)
	if denial != nil {
		return shimapi.Grant{}, denial
	}
	return a.grantLocked(e, plan, number), nil
}

// askLocked sends the entry, and lets go of the lock while it waits for the verdict.
func (a *admitter) askLocked(l *link, e wire.Entry) (number uint64, verdict wire.Verdict, answered bool) {
	e.What = wire.Asked
	e.Next = a.ledger.Next()
	e = a.journal.Number(e)
	l.conn.Send(e.Frame())
	a.mu.Unlock()
	defer a.mu.Lock()
	verdict, answered = a.uplink.awaitVerdict(l, e.Number)
	return e.Number, verdict, answered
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

// refuseOversized records a faulty request that is too large to relay, and returns its fault.
func (a *admitter) refuseOversized(from shimapi.Origin, req relay.Request) *relay.Error {
	from.Line = relay.Encode(req)
	e := a.entryFor(from, req)
	e.What = wire.Decided
	e.Denial = req.Fault
	a.record(e)
	return req.Fault
}

// admitUser puts a request of the user's own on record, on near and then in the journal. No policy applies.
func (a *admitter) admitUser(from shimapi.Origin, req relay.Request) (shimapi.Grant, error) {
	// A pane's id and run must not move on while near records them.
	if ledger.Starts(req.Method) {
		a.asking.Lock()
		defer a.asking.Unlock()
	}
	e := a.entryFor(from, req)
	e.What = wire.Asked
	a.mu.Lock()
	defer a.mu.Unlock()
	e.Next = a.ledger.Next()
	plan, denial := a.ledger.Decide(ledger.UserPolicy(), authz.Call{Request: req, Caller: relay.NoSurface}, 0)
	switch {
	case denial != nil:
		return shimapi.Grant{}, denial
	case req.Method.Kind() == relay.Read:
		return shimapi.Grant{Surface: plan.Surface, Run: plan.Run, Done: func(error) {}}, nil
	}
	receipt, err := a.approveLocked(from.User, e)
	if err != nil {
		return shimapi.Grant{}, err
	}
	// Near has recorded the request as its user wants it kept. The journal needs no typed text to confirm it.
	from.Line = e.Line
	from, _ = typedByLength(from, relay.Decode(e.Line))
	e.Argv = from.Argv
	e.Line = from.Line
	e.What = wire.Decided
	e.Receipt = receipt
	return a.grantLocked(e, plan, a.journal.Append(e)), nil
}

// approveLocked lets go of the lock while it waits for near.
func (a *admitter) approveLocked(user shimapi.User, e wire.Entry) (string, error) {
	a.mu.Unlock()
	defer a.mu.Lock()
	return user.Approve(e)
}
