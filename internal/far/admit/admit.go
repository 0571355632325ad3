// Package admit is the daemon's side of the gate. It asks the proxy or decides by itself, and makes
// every entry, so that entries are in the order of the ledger's changes.
package admit

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"tethermux/authz"
	"tethermux/internal/far/journal"
	"tethermux/internal/far/saved"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// Admitter is safe for concurrent use.
type Admitter struct {
	// identity is the part of every welcome that does not change.
	identity wire.Welcome
	journal  *journal.Journal
	store    *saved.Store
	// heldChanged is called under the lock when a pane has been granted or given back.
	heldChanged func()
	prompts     Prompts
	// requests counts the ids given to requests from tmux commands.
	requests atomic.Uint64
	// askSlots has a value for each request that waits for a verdict.
	askSlots chan struct{}

	mu sync.Mutex
	// changed is signalled when a grant is done, entries are acknowledged, or the feed ends.
	changed sync.Cond
	rules   wire.Rules
	ledger  *ledger.Ledger
	rate    authz.Rate
	panes   map[relay.SurfaceID]*grantedPane
	// retiring lists the closed panes whose last entry is not acknowledged, oldest first.
	retiring     []relay.SurfaceID
	acknowledged uint64
	// feed is nil while no proxy is attached.
	feed *Feed
	// asks wait for their verdicts, oldest first.
	asks []*ask
	// nextID is above every id that a proxy may have given a pane without the verdict arriving.
	nextID relay.SurfaceID
	// unsaved is set while a change to the ledger or to panes waits for the next entry, or for saveLocked.
	unsaved bool
}

// Options do not change.
type Options struct {
	// Identity is the part of every welcome that does not change.
	Identity wire.Welcome
	Rules    wire.Rules
	// JournalPaths are the places for the journal's file, best first.
	JournalPaths []string
	// Store keeps the ledger and the journal for the next daemon.
	Store *saved.Store
	// HeldChanged is told that a pane has been granted or given back. It must not block.
	HeldChanged func()
	// Prompts may be nil if no pane can show one.
	Prompts Prompts
	// Panicked is called from the deferred function that recovered.
	Panicked func(what string, value any)
}

// New returns an admitter that holds the lead.
func New(o Options) *Admitter {
	a := &Admitter{
		identity: o.Identity, rules: o.Rules, heldChanged: o.HeldChanged, prompts: o.Prompts, askSlots: make(chan struct{}, wire.MaxAsks),
		ledger: ledger.New(planner.Snapshot{Workspace: o.Identity.Workspace, PTY: true}),
		panes:  map[relay.SurfaceID]*grantedPane{relay.Lead: {}},
	}
	a.changed.L = &a.mu
	a.journal = journal.New(o.JournalPaths, a.journalHeader)
	a.journal.Panicked = o.Panicked
	a.store, a.journal.Store = o.Store, o.Store
	a.unsaved = true
	a.journal.SetPolicy(o.Rules.PolicyID)
	a.ledger.Hold(wire.HeldPane{Surface: relay.Lead, Maker: relay.NoSurface, Run: 1})
	return a
}

// Admit puts a request through the gate. With no link it waits for the journal's disk, and
// refuses what cannot be put on record.
func (a *Admitter) Admit(from shimapi.Origin, req relay.Request) (shimapi.Grant, error) {
	if from.User != nil {
		a.noteTypist(from, req)
		return a.admitUser(from, req)
	}
	if grant, ok := a.unrecordedRead(from, req); ok {
		return grant, nil
	}
	e := a.EntryFor(from, req)
	if len(e.Line) > relay.MaxRequest {
		return shimapi.Grant{}, a.RefuseOversized(from, relay.Decode(e.Line))
	}
	// This is checked first too, so that a failing disk does not fill memory with refused requests.
	if err := a.journal.Sync(); err != nil {
		return shimapi.Grant{}, unrecordable(err)
	}
	if denial := a.checkPrompt(from, req); denial != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		return shimapi.Grant{}, a.denyLocked(e, denial)
	}
	grant, err := a.askOrDecide(e, req)
	failure := a.journal.Sync()
	if err == nil && failure != nil {
		grant.Done(failure)
		return shimapi.Grant{}, unrecordable(failure)
	}
	if err != nil {
		return grant, err
	}
	// A prompt may have opened while the verdict was on its way.
	if denial := a.checkPrompt(from, req); denial != nil {
		grant.Done(denial)
		return shimapi.Grant{}, denial
	}
	a.noteTypist(from, req)
	return grant, nil
}

func unrecordable(err error) *relay.Error {
	return &relay.Error{Code: relay.CodeUnavailable, Message: fmt.Sprintf("refused while the user is not connected: %v", err)}
}

// unrecordedRead grants an allowed read, unless reads are recorded.
func (a *Admitter) unrecordedRead(from shimapi.Origin, req relay.Request) (shimapi.Grant, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if req.Method.Kind() != relay.Read || req.Fault != nil || a.rules.Reads {
		return shimapi.Grant{}, false
	}
	plan, denial := a.ledger.Decide(a.rules.Policy, authz.Call{Request: req, Caller: from.Caller}, 0)
	return shimapi.Grant{Surface: plan.Surface, Run: plan.Run, Done: func(error) {}}, denial == nil
}

// EntryFor describes a request, and gives it an id if it has none.
func (a *Admitter) EntryFor(from shimapi.Origin, req relay.Request) wire.Entry {
	e := wire.Entry{Method: req.Method, Caller: from.Caller, Surface: req.Surface, Argv: from.Argv, Line: from.Line}
	if e.Line == nil {
		req.ID = "r" + strconv.FormatUint(a.requests.Add(1), 10)
		e.Line = relay.Encode(req)
	}
	e.RequestID = req.ID
	return e
}

// decideLocked decides a request without a proxy, and records that. A new pane gets the id e.Next.
func (a *Admitter) decideLocked(e wire.Entry, call authz.Call) (shimapi.Grant, error) {
	plan, denial := a.ledger.Decide(a.rules.Policy, call, 0)
	if denial != nil {
		return shimapi.Grant{}, a.denyLocked(e, denial)
	}
	return a.allowLocked(e, plan), nil
}

func (a *Admitter) denyLocked(e wire.Entry, denial *relay.Error) *relay.Error {
	e.What = wire.Decided
	e.Denial = denial
	a.appendLocked(e)
	return denial
}

func (a *Admitter) allowLocked(e wire.Entry, plan planner.Plan) shimapi.Grant {
	if plan.Step == planner.Open {
		plan.Surface = e.Next
	}
	e.What = wire.Decided
	grant := a.grantLocked(e, plan, a.nextNumberLocked())
	a.appendLocked(e)
	return grant
}

// RefuseOversized records a faulty request that is too large to relay, and returns its fault.
func (a *Admitter) RefuseOversized(from shimapi.Origin, req relay.Request) *relay.Error {
	from.Line = relay.Encode(req)
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.denyLocked(a.EntryFor(from, req), req.Fault)
}

// admitUser grants a request of the user's own, to which no policy applies, and tells the command that it came from.
func (a *Admitter) admitUser(from shimapi.Origin, req relay.Request) (shimapi.Grant, error) {
	e := a.EntryFor(from, req)
	req.ID = e.RequestID
	// The command records typed text as its user wants it kept, so the journal needs only its length.
	from.Line = e.Line
	short, _ := TypedByLength(from, req)
	a.mu.Lock()
	defer a.mu.Unlock()
	plan, denial := a.ledger.Decide(ledger.UserPolicy(), authz.Call{Request: req, Caller: relay.NoSurface}, 0)
	switch {
	case denial != nil:
		return shimapi.Grant{}, denial
	case req.Method.Kind() == relay.Read:
		return shimapi.Grant{Surface: plan.Surface, Run: plan.Run, Done: func(error) {}}, nil
	}
	e.Argv, e.Line = nil, short.Line
	e.Next = a.nextIDLocked()
	e.Receipt = from.User.Receipt()
	grant := a.allowLocked(e, plan)
	from.User.Granted(a.journal.Last(), grant.Surface, req, a.rules.PolicyID)
	return grant, nil
}

// SetRules has every later entry made under new rules, and returns the number of the last one before.
func (a *Admitter) SetRules(rules wire.Rules, redactor *redact.Redactor) (last uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rules = rules
	a.journal.SetRedactor(redactor)
	a.journal.SetPolicy(rules.PolicyID)
	return a.journal.Last()
}

// Rules returns those in force.
func (a *Admitter) Rules() wire.Rules {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.rules
}

// Allows reports whether a policy would allow a request now. It records nothing.
func (a *Admitter) Allows(policy authz.Policy, from shimapi.Origin, id relay.SurfaceID, params relay.Params) bool {
	if a.checkPrompt(from, relay.NewRequest("", a.identity.Workspace, id, params)) != nil {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	call := authz.Call{Request: relay.NewRequest("", a.identity.Workspace, id, params), Caller: from.Caller, Detached: a.feed == nil}
	_, denial := a.ledger.Decide(policy, call, 0)
	return denial == nil
}

// Last returns the number of the last entry so far.
func (a *Admitter) Last() uint64 { return a.journal.Last() }

// Close writes the entries that no proxy has acknowledged.
func (a *Admitter) Close() {
	a.journal.Spool(true)
	a.journal.Close()
}
