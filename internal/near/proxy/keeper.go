package proxy

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

const (
	// maxSurface keeps a host from using up the ids.
	maxSurface = 1 << 30
	// maxQuarantined bounds the list that `ls` shows. A pane beyond it gets no viewer either.
	maxQuarantined = 4096
	// unknownOutcome stands for a word that no entry of this release has.
	unknownOutcome = "unknown"
)

var outcomes = []wire.What{wire.Started, wire.Failed, wire.Exited, wire.Closed, wire.Killed, wire.Unsupported, wire.Ended}

// keeper is the gate for one daemon. It takes each numbered entry once: it decides, or checks what
// the host decided, and records that. It is not safe for concurrent use.
type keeper struct {
	records   *recorder
	policy    authz.Policy
	daemon    string
	workspace relay.WorkspaceID

	ledger      *ledger.Ledger
	rate        authz.Rate
	quarantined map[relay.SurfaceID]bool
	// unbarred is above every id that was ever quarantined, and surplus has those that the welcome had too many.
	unbarred relay.SurfaceID
	surplus  []relay.SurfaceID
	// applied is the last entry taken, and recorded the last that an earlier proxy put in the log.
	applied, recorded uint64
	// last is the only verdict that may not have arrived, since a daemon asks one thing at a time.
	last given
	seed maphash.Seed
	// ended is the lead's status, once the workspace has ended. Buried is set once its journal came as remains.
	ended  *int
	buried bool
}

// given is a verdict that was sent.
type given struct {
	number  uint64
	allowed bool
	// method and surface are as on record. Line is a hash of the request, or 0 if an earlier proxy saw it.
	method  relay.Method
	surface string
	line    uint64
	undo    func()
}

func verdictOf(record audit.Record) given {
	return given{number: record.Number, allowed: record.Decision == audit.Allow, method: record.Method, surface: record.SurfaceID}
}

// effect is what an entry calls for.
type effect struct {
	// fresh is false for an entry that was taken before.
	fresh   bool
	verdict *wire.Verdict
	// barred is a pane that must have no viewer from now on, or NoSurface.
	barred relay.SurfaceID
}

// newKeeper starts from what the daemon says that it holds, as far as the policy allows that.
func newKeeper(records *recorder, policy authz.Policy, welcome wire.Welcome, near planner.Snapshot) *keeper {
	near.Workspace, near.PTY = welcome.Workspace, welcome.PTY
	k := &keeper{
		records: records, policy: policy, daemon: welcome.Daemon, workspace: welcome.Workspace,
		ledger: ledger.NewLedger(near), quarantined: map[relay.SurfaceID]bool{}, seed: maphash.MakeSeed(),
	}
	for _, h := range welcome.Held {
		switch {
		case h.Surface < 0 || h.Surface > maxSurface || h.Run == 0 || k.quarantined[h.Surface]:
		case h.Quarantined:
			k.bar(h.Surface)
		case k.ledger.Holds(h.Surface):
		case k.ledger.Len() >= policy.MaxPanes:
			if k.bar(h.Surface); k.quarantined[h.Surface] {
				k.surplus = append(k.surplus, h.Surface)
			}
		default:
			if !k.ledger.Holds(h.Maker) {
				h.Maker = relay.NoSurface // which also rules out a cycle
			}
			k.ledger.Hold(h)
		}
	}
	return k
}

// resume finds out what earlier proxies have recorded of this daemon. If it fails, that
// is tried again before anything is written.
func (k *keeper) resume() error {
	err := k.records.resume(k.daemon, func(highest uint64, verdict *audit.Record) {
		if k.recorded = highest; verdict != nil && k.applied == 0 {
			k.last = verdictOf(*verdict)
		}
	})
	for _, id := range k.surplus {
		k.note(audit.Quarantine, id, fmt.Sprintf("denied by policy: max_panes is %d, and the host has more", k.policy.MaxPanes))
	}
	k.surplus = nil
	return err
}

func (k *keeper) bar(id relay.SurfaceID) {
	k.ledger.Release(id)
	k.unbarred = max(k.unbarred, id+1)
	if len(k.quarantined) < maxQuarantined {
		k.quarantined[id] = true
	}
}

func (k *keeper) quarantine() []relay.SurfaceID { return slices.Sorted(maps.Keys(k.quarantined)) }

// note records something that happened to the link or a viewer.
func (k *keeper) note(what string, id relay.SurfaceID, detail string) {
	// A full backlog is found by the next entry.
	_ = k.records.eventually(audit.Record{
		Event: audit.Lifecycle, What: what, SurfaceID: id.String(), Detail: detail, WorkspaceID: k.workspace, Daemon: k.daemon,
	}, 0)
}

func (k *keeper) take(e wire.Entry) (effect, error) {
	result := effect{barred: relay.NoSurface}
	switch {
	case e.Number <= k.applied, e.What == wire.Asked && e.Number <= k.recorded:
		return result, nil
	case e.Next > maxSurface:
		return result, fmt.Errorf("%w: pane id %d", wire.ErrProtocol, e.Next)
	}
	record := audit.Record{
		WorkspaceID: k.workspace, Daemon: k.daemon, Number: e.Number, HostTime: e.Time,
		RequestID: e.RequestID, Caller: e.Caller.String(), Argv: e.Argv, Method: e.Method, SurfaceID: e.Surface.String(),
	}
	var err error
	switch e.What {
	case wire.Asked:
		result.verdict, err = k.decide(e, record)
	case wire.Decided:
		result.barred, err = k.recheck(e, record)
	default:
		err = k.outcome(e, record)
	}
	if err == nil {
		k.applied, result.fresh = e.Number, true
	}
	return result, err
}

// decide answers a request that waits. No allowance leaves before it is in the log.
func (k *keeper) decide(e wire.Entry, record audit.Record) (*wire.Verdict, error) {
	request := relay.Decode(e.Line)
	lost, superseded := k.takeBack(e)
	overRate := !k.rate.Take(time.Now(), k.policy.CallsPerSecond)
	plan, denial := k.ledger.Decide(k.policy, authz.Call{Request: request, Caller: e.Caller, OverRate: overRate}, max(e.Next, k.unbarred))
	// The hash keeps another request from passing as the lost one, and so staying off the record.
	line := maphash.Bytes(k.seed, e.Line)
	if lost.line != 0 && lost.line != line {
		lost.method = ""
	}
	describe := func() audit.Record {
		described := decision(record, request, plan, denial, audit.ByProxy)
		if superseded {
			described = superseding(described, lost)
		}
		return described
	}
	var err error
	if failure := k.records.now(describe()); failure != nil {
		if denial == nil {
			denial = &relay.Error{Code: relay.CodeUnavailable, Message: "refused because the user's audit log cannot be written"}
		}
		err = k.records.eventually(describe(), weight(e))
	}
	k.last = verdictOf(decision(record, request, plan, denial, audit.ByProxy))
	k.last.line = line
	if denial != nil {
		return &wire.Verdict{Number: e.Number, Denial: denial, Surface: relay.NoSurface}, err
	}
	k.last.undo = k.ledger.Commit(plan, k.maker(e))
	return &wire.Verdict{Number: e.Number, Surface: plan.Surface, Run: plan.Run}, nil
}

// recheck goes over a decision that the host has already acted on.
func (k *keeper) recheck(e wire.Entry, record audit.Record) (barred relay.SurfaceID, err error) {
	request := relay.Decode(e.Line)
	lost, superseded := k.takeBack(e)
	barred = relay.NoSurface
	var plan planner.Plan
	var objection *relay.Error
	if e.Denial == nil {
		plan, objection = k.replan(e, request)
		if objection == nil {
			k.ledger.Commit(plan, k.maker(e))
		} else if barred = k.started(e, request); barred != relay.NoSurface {
			plan.Surface = barred
			k.bar(barred)
		}
	}
	if objection == nil && plan.Bridge != nil {
		plan.Bridge, _ = k.ledger.Bridge(plan.Surface) // its parts have just been checked
	}
	record = decision(record, request, plan, e.Denial, audit.ByHost)
	if superseded {
		record = superseding(record, lost)
	}
	if objection != nil {
		record.Code, record.Flag = objection.Code, "the host allowed what the proxy denies: "+objection.Message
	}
	if err = k.write(e, record); barred != relay.NoSurface && e.Number > k.recorded {
		k.note(audit.Quarantine, barred, objection.Message)
	}
	return barred, err
}

// replan plans a request as the host did, with the id that the host gave a new pane.
func (k *keeper) replan(e wire.Entry, request relay.Request) (planner.Plan, *relay.Error) {
	call := authz.Call{Request: request, Caller: e.Caller, Detached: request.Method.Kind() == relay.Gated}
	plan, objection := k.ledger.Decide(k.policy, call, e.Next)
	if objection != nil || plan.Step != planner.Open {
		return plan, objection
	}
	if e.Next <= relay.Lead || k.ledger.Holds(e.Next) || k.quarantined[e.Next] {
		return planner.Plan{}, &relay.Error{Code: relay.CodeSurfaceDenied, Message: "the new pane's id is taken"}
	}
	plan.Surface = e.Next
	return plan, nil
}

// started returns the pane in which a request started a process, or NoSurface.
func (k *keeper) started(e wire.Entry, request relay.Request) relay.SurfaceID {
	switch {
	case opens(request.Method) && !k.ledger.Holds(e.Next):
		return max(e.Next, relay.NoSurface)
	case request.Method == relay.MethodRespawn && k.ledger.Holds(request.Surface):
		return request.Surface
	}
	return relay.NoSurface
}

func (k *keeper) maker(e wire.Entry) relay.SurfaceID {
	if k.ledger.Holds(e.Caller) {
		return e.Caller
	}
	return relay.NoSurface
}

// takeBack undoes the last verdict, if the entry says that it never arrived.
func (k *keeper) takeBack(e wire.Entry) (given, bool) {
	lost := k.last
	if e.Supersedes == 0 || lost.number < e.Supersedes || lost.number > e.Number {
		return given{}, false
	}
	if k.last = (given{}); lost.undo != nil {
		lost.undo()
	}
	return lost, true
}

func (k *keeper) outcome(e wire.Entry, record audit.Record) error {
	record.Event, record.What, record.Status, record.Detail = audit.Outcome, string(e.What), e.Status, e.Detail
	switch {
	case !slices.Contains(outcomes, e.What):
		// As it is, the word could pass for one of the proxy's own, such as "deny".
		record.What, record.Detail = unknownOutcome, viewer.Text(string(e.What))+": "+e.Detail
	case e.What == wire.Started && !k.ledger.Holds(e.Surface) && !k.quarantined[e.Surface]:
		record.Flag = "the host tells of a pane that the workspace does not hold"
	case e.What == wire.Closed, e.What == wire.Failed && opens(e.Method):
		k.ledger.Release(e.Surface)
		delete(k.quarantined, e.Surface)
	case e.What == wire.Ended:
		status := exitStatus(e.Status)
		k.ended = &status
	}
	return k.write(e, record)
}

func opens(method relay.Method) bool {
	return method == relay.MethodSplit || method == relay.MethodCreate
}

func (k *keeper) write(e wire.Entry, record audit.Record) error {
	if e.Number <= k.recorded {
		return nil
	}
	return k.records.eventually(record, weight(e))
}

func decision(record audit.Record, request relay.Request, plan planner.Plan, denial *relay.Error, by string) audit.Record {
	record.Event, record.DecidedBy = audit.Decision, by
	record.RequestID, record.Method, record.SurfaceID, record.Params = request.ID, request.Method, request.Surface.String(), request.Params
	if denial != nil {
		record.Decision, record.Code, record.Detail = audit.Deny, denial.Code, denial.Message
		return record
	}
	record.Decision, record.Bridge = audit.Allow, plan.Bridge.Argv()
	if opens(request.Method) && plan.Surface > relay.Lead {
		record.SurfaceID = plan.Surface.String()
	}
	return record
}

// superseding turns the record of a request's second decision into an outcome if it agrees with
// the first, so that the request is in the log once.
func superseding(record audit.Record, lost given) audit.Record {
	if now := verdictOf(record); lost.allowed != now.allowed || now.allowed && (lost.method != now.method || lost.surface != now.surface) {
		record.Supersedes, record.Flag = lost.number, "it differs from an earlier verdict, which never reached the host"
		return record
	}
	record.Event, record.What, record.Supersedes = audit.Outcome, audit.Superseded, lost.number
	record.Decision, record.Code, record.Argv, record.Params, record.Bridge = "", "", nil, nil, nil
	return record
}

// weight is about the memory that an entry's record takes. Each word of a request costs more than its bytes.
func weight(e wire.Entry) int {
	n := len(e.Line) + len(e.Detail) + len(e.RequestID) + len(e.Method) + len(e.What) + 32*bytes.Count(e.Line, []byte(`",`))
	for _, word := range e.Argv {
		n += len(word) + 16
	}
	if e.Denial != nil {
		n += len(e.Denial.Code) + len(e.Denial.Message)
	}
	return n
}

// exitStatus keeps a far status from reading as success once it is cut to a byte.
func exitStatus(status *int) int {
	if status == nil || *status < 0 || *status > 255 {
		return 1
	}
	return *status
}
