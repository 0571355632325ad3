package gate

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/audit"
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
)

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

func (d *decider) commit(plan planner.Plan, e wire.Entry) (undo func()) {
	if plan.Step == planner.Open || plan.Step == planner.Replace {
		d.changed = append(d.changed, plan.Surface)
	}
	if !d.ledger.Holds(e.Caller) {
		e.Caller = relay.NoSurface
	}
	return d.ledger.Commit(plan, e.Caller)
}

func (d *decider) write(e wire.Entry, record audit.Record) error {
	if e.Number <= d.recorded {
		return nil
	}
	return d.records.eventually(record, weight(e))
}
