package gate

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/link"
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

var outcomes = []wire.What{wire.Started, wire.Failed, wire.Exited, wire.Closed, wire.Killed, wire.Unsupported, wire.Saved, wire.Server, wire.Ended, wire.Restarted, wire.Upgraded, wire.Prompt, wire.Answered}

// decider holds the gate's state for one daemon. It takes each numbered entry once: it decides, or checks what
// the host decided, and records that. It is not safe for concurrent use.
type decider struct {
	records   *recorder
	policies  *policies
	daemon    string
	workspace relay.WorkspaceID

	ledger      *ledger.Ledger
	rate        authz.Rate
	quarantined map[relay.SurfaceID]bool
	// minNextID is above every id that was ever quarantined. surplus has the welcome's panes beyond max_panes.
	minNextID relay.SurfaceID
	surplus   []relay.SurfaceID
	// applied is the last entry taken, and recorded the last that an earlier proxy put in the log.
	applied, recorded uint64
	// written is the last entry that has its record, and so may be acknowledged.
	written uint64
	// lastAt is when the last entry that is applied or recorded was made, and so where a gap would start.
	lastAt time.Time
	// counts is set if the daemon tells how many entries were acknowledged, by anyone.
	counts       bool
	acknowledged uint64
	// live is set while entries come as they are made.
	live bool
	// hasGap is set once a gap is flagged.
	hasGap bool
	// verdicts are the latest that were sent. Any of them may have been lost with a link.
	verdicts []sentVerdict
	// receipts are those of the user's commands that entries have named.
	receipts map[string]bool
	// ended is the lead's status, once the workspace has ended.
	ended *int
	// changed has the panes that the last entry may have granted or released.
	changed []relay.SurfaceID
}

// sentVerdict is a verdict that was sent.
type sentVerdict struct {
	number  uint64
	allowed bool
	// method and surface are as on record.
	method  relay.Method
	surface string
	// params is a hash of the request's parameters.
	params [sha256.Size]byte
	// sent and undo are nil for a verdict that an earlier proxy gave.
	sent *wire.Verdict
	undo func()
}

func verdictOf(record audit.Record) sentVerdict {
	params := record.RawParams
	if record.Params != nil {
		params = relay.EncodeParams(record.Params)
	}
	return sentVerdict{
		number: record.Number, allowed: record.Decision == audit.Allow, method: record.Method, surface: record.SurfaceID, params: sha256.Sum256(params),
	}
}

// effect is what an entry calls for.
type effect struct {
	// fresh is false for an entry that was taken before.
	fresh   bool
	verdict *wire.Verdict
	// quarantined is a pane that must have no view from now on, or NoSurface.
	quarantined relay.SurfaceID
}

// newDecider starts from what the daemon says that it holds, as far as a policy has allowed that.
func newDecider(records *recorder, o Options, welcome wire.Welcome) *decider {
	near := o.Near
	near.Workspace = welcome.Workspace
	near.PTY = welcome.PTY
	d := &decider{
		records: records, policies: newPolicies(o, welcome), counts: welcome.Last > 0, acknowledged: welcome.Acknowledged,
		daemon: welcome.Daemon, workspace: welcome.Workspace,
		ledger: ledger.New(near), quarantined: map[relay.SurfaceID]bool{}, receipts: map[string]bool{},
	}
	if welcome.Created {
		d.lastAt = time.Now()
	}
	for _, h := range welcome.Held {
		switch {
		case h.Surface < 0 || h.Surface > maxSurface || h.Run == 0 || d.quarantined[h.Surface]:
		case h.Quarantined:
			d.quarantine(h.Surface)
		case d.ledger.Holds(h.Surface):
		case d.ledger.Len() >= d.policies.MostPanes:
			d.quarantine(h.Surface)
			if d.quarantined[h.Surface] {
				d.surplus = append(d.surplus, h.Surface)
			}
		default:
			if !d.ledger.Holds(h.Maker) {
				h.Maker = relay.NoSurface // A maker must be held already, which also rules out a cycle.
			}
			d.ledger.Hold(h)
		}
	}
	return d
}

// resume finds out what earlier proxies have recorded of this daemon. If it fails, that
// is tried again before anything is written.
func (d *decider) resume() error {
	err := d.records.resume(d.daemon, d.acknowledged, func(known audit.Summary, verdicts []audit.Record) {
		d.recorded = known.Highest
		d.lastAt = cmp.Or(known.At, d.lastAt)
		for _, verdict := range verdicts {
			d.verdicts = append(d.verdicts, verdictOf(verdict))
		}
	})
	for _, id := range d.surplus {
		d.note(audit.Quarantine, id, fmt.Sprintf("denied by policy: max_panes is %d, and the host has more", d.policies.MostPanes))
	}
	d.surplus = nil
	return err
}

func (d *decider) quarantine(id relay.SurfaceID) {
	d.ledger.Release(id)
	d.changed = append(d.changed, id)
	d.minNextID = max(d.minNextID, id+1)
	if len(d.quarantined) < maxQuarantined {
		d.quarantined[id] = true
	}
}

func (d *decider) quarantinedIDs() []relay.SurfaceID { return slices.Sorted(maps.Keys(d.quarantined)) }

// note records something that happened to the link or a viewer.
func (d *decider) note(what string, id relay.SurfaceID, detail string) {
	d.record(audit.Record{Event: audit.Lifecycle, What: what, SurfaceID: id.String(), Detail: detail})
}

// record writes one of near's own records.
func (d *decider) record(r audit.Record) {
	r.WorkspaceID = d.workspace
	r.Daemon = d.daemon
	r.Origin = d.policies.origin()
	_ = d.records.eventually(r, 0) // If the backlog is full, the next entry ends the link.
}

func (d *decider) take(e wire.Entry) (effect, error) {
	result := effect{quarantined: relay.NoSurface}
	d.changed = d.changed[:0]
	switch {
	case e.Number <= d.applied, e.What == wire.Asked && e.Number <= d.recorded:
		if at := d.findVerdict(e.Number); at >= 0 && e.What == wire.Asked { // The verdict went down with the last link.
			result.verdict = d.verdicts[at].sent
		}
		return result, nil
	case e.Next > maxSurface:
		return result, fmt.Errorf("%w: pane id %d", link.ErrProtocol, e.Next)
	}
	d.expect(e)
	record := audit.Record{
		Origin:      d.policies.originOf(e.Policy),
		WorkspaceID: d.workspace, Daemon: d.daemon, Number: e.Number, HostTime: e.Time,
		RequestID: e.RequestID, Caller: e.Caller.String(), Argv: e.Argv, Method: e.Method, SurfaceID: e.Surface.String(),
	}
	var err error
	switch {
	case e.Deed != nil && e.What != wire.Asked:
		err = d.deed(e, record)
	case e.What == wire.Asked:
		record.Origin = d.policies.origin()
		result.verdict, err = d.decide(e, record)
	case e.What == wire.Decided:
		result.quarantined, err = d.recheck(e, record)
	case e.What == wire.Relayed:
		err = d.write(e, relayed(record, e))
	case e.What == wire.Withdrawn:
		d.records.endRepeats(time.Now()) // A run's count must stand for entries in a row.
		d.applied = e.Number
		return result, nil
	default:
		err = d.outcome(e, record)
	}
	if err == nil {
		d.applied, d.written = e.Number, e.Number
		result.fresh = true
	}
	return result, err
}

// decide answers a request that waits. No allowance leaves before it is in the log.
func (d *decider) decide(e wire.Entry, record audit.Record) (*wire.Verdict, error) {
	request := relay.Decode(e.Line)
	inRate := d.rate.Take(time.Now(), d.policies.current().CallsPerSecond)
	plan, denial := d.ledger.Decide(d.policies.current(), authz.Call{Request: request, Caller: e.Caller, OverRate: !inRate}, max(e.Next, d.minNextID))
	describe := func() audit.Record { return decision(record, request, plan, denial, audit.ByProxy) }
	if denial == nil {
		denial = unrecorded(d.records.now(describe()))
	}
	verdict := verdictOf(describe())
	var err error
	if denial != nil {
		err = d.records.eventually(describe(), weight(e))
		verdict.sent = &wire.Verdict{Number: e.Number, Denial: denial, Surface: relay.NoSurface}
	} else {
		verdict.undo = d.commit(plan, e)
		verdict.sent = &wire.Verdict{Number: e.Number, Surface: plan.Surface, Run: plan.Run}
	}
	d.verdicts = append(slices.Delete(d.verdicts, 0, max(len(d.verdicts)+1-wire.MaxAsks, 0)), verdict)
	return verdict.sent, err
}

func (d *decider) findVerdict(number uint64) int {
	return slices.IndexFunc(d.verdicts, func(v sentVerdict) bool { return v.number == number })
}

// unrecorded returns the denial of a request whose allowance could not be written, or nil if it was.
func unrecorded(err error) *relay.Error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, audit.ErrFull):
		return &relay.Error{Code: relay.CodeUnavailable, Message: "refused because the user's audit log is full"}
	}
	return &relay.Error{Code: relay.CodeUnavailable, Message: "refused because the user's audit log cannot be written"}
}

// recheck goes over a decision that the host has already acted on.
func (d *decider) recheck(e wire.Entry, record audit.Record) (quarantined relay.SurfaceID, err error) {
	if e.Receipt != "" {
		accepted, err := d.acceptUser(e, record)
		if accepted {
			return relay.NoSurface, err
		}
		record.Flag = falseUserFlag
	}
	request := relay.Decode(e.Line)
	lost, superseded := d.undoLost(e)
	quarantined = relay.NoSurface
	var plan planner.Plan
	var objection *relay.Error
	if e.Denial == nil {
		// It was allowed in its time if the policy that it names allows it or, for one that is not ours, any that the daemon may have had.
		named := d.policies.has(e.Policy)
		for i, policy := range d.policies.Given {
			if named && d.policies.origins[i].Policy != e.Policy {
				continue
			}
			plan, objection = d.replan(policy, e, request)
			if objection == nil {
				record.Origin = d.policies.originOf(cmp.Or(e.Policy, d.policies.origins[i].Policy))
				break
			}
		}
		if objection == nil {
			d.commit(plan, e)
		} else {
			quarantined = d.started(e, request)
		}
	}
	if quarantined != relay.NoSurface {
		plan.Surface = quarantined
		d.quarantine(quarantined)
	}
	if objection == nil && plan.Bridge != nil {
		plan.Bridge, _ = d.ledger.Bridge(plan.Surface, plan.Run) // It cannot fail, as its parts have just been checked.
	}
	record = decision(record, request, plan, e.Denial, audit.ByHost)
	if superseded {
		record = superseding(record, lost)
	}
	if objection != nil {
		record.Code = objection.Code
		record.Flag = strings.TrimPrefix(record.Flag+"; the host allowed what this machine denies: "+objection.Message, "; ")
	}
	err = d.write(e, record)
	if quarantined != relay.NoSurface && e.Number > d.recorded {
		d.note(audit.Quarantine, quarantined, objection.Message)
	}
	return quarantined, err
}

// replan plans a request as the host did, with the id that the host gave a new pane.
func (d *decider) replan(policy authz.Policy, e wire.Entry, request relay.Request) (planner.Plan, *relay.Error) {
	call := authz.Call{Request: request, Caller: e.Caller, Detached: request.Method.Kind() == relay.Gated}
	plan, objection := d.ledger.Decide(policy, call, e.Next)
	if objection != nil || plan.Step != planner.Open {
		return plan, objection
	}
	if e.Next <= relay.Lead || d.ledger.Holds(e.Next) || d.quarantined[e.Next] {
		return planner.Plan{}, &relay.Error{Code: relay.CodeSurfaceDenied, Message: "the new pane's id is taken"}
	}
	plan.Surface = e.Next
	return plan, nil
}

// started returns the pane in which a request started a process, or NoSurface.
func (d *decider) started(e wire.Entry, request relay.Request) relay.SurfaceID {
	switch {
	case ledger.Opens(request.Method) && !d.ledger.Holds(e.Next):
		return max(e.Next, relay.NoSurface)
	case request.Method == relay.MethodRespawn && d.ledger.Holds(request.Surface):
		return request.Surface
	}
	return relay.NoSurface
}

func (d *decider) commit(plan planner.Plan, e wire.Entry) (undo func()) {
	if plan.Step == planner.Open || plan.Step == planner.Replace {
		d.changed = append(d.changed, plan.Surface)
	}
	if !d.ledger.Holds(e.Caller) {
		e.Caller = relay.NoSurface
	}
	return d.ledger.Commit(plan, e.Caller)
}

// undoLost undoes a verdict, if the entry says that it never arrived.
func (d *decider) undoLost(e wire.Entry) (sentVerdict, bool) {
	at := d.findVerdict(e.Supersedes)
	if at < 0 {
		return sentVerdict{}, false
	}
	lost := d.verdicts[at]
	d.verdicts = slices.Delete(d.verdicts, at, at+1)
	if lost.undo != nil {
		lost.undo()
		d.changed = append(d.changed, lost.sent.Surface)
	}
	return lost, true
}

func (d *decider) outcome(e wire.Entry, record audit.Record) error {
	record.Event = audit.Outcome
	record.What = string(e.What)
	record.Status = e.Status
	record.Detail = e.Detail
	switch {
	case !slices.Contains(outcomes, e.What):
		// As it is, the word could pass for one of the proxy's own, such as "deny".
		record.What = unknownOutcome
		record.Detail = fault.Short(string(e.What)) + ": " + e.Detail
	case e.What == wire.Answered:
		record.Caller = e.AnsweredBy
		record.Decision = e.Decision
		if e.Decision == audit.Allow || e.Decision == audit.Deny { // An option's label must not pass for a verdict of the gate's.
			record.Decision = strconv.Quote(e.Decision)
		}
	case e.Outside && e.What == wire.Server:
		record.Flag = "the host's own tmux takes these calls, outside the policy and this log"
	case e.What == wire.Restarted:
		record.Flag = "calls that were under way may have failed, and screens may lack their last seconds"
	case e.What == wire.Started && !d.ledger.Holds(e.Surface) && !d.quarantined[e.Surface]:
		record.Flag = "the host tells of a pane that the workspace does not hold"
	case e.What == wire.Closed, e.What == wire.Failed && ledger.Opens(e.Method):
		d.ledger.Release(e.Surface)
		d.changed = append(d.changed, e.Surface)
		delete(d.quarantined, e.Surface)
	case e.What == wire.Ended:
		d.ended = new(ExitStatus(e.Status))
	}
	return d.write(e, record)
}

func (d *decider) write(e wire.Entry, record audit.Record) error {
	if e.Number <= d.recorded {
		return nil
	}
	return d.records.eventually(record, weight(e))
}
