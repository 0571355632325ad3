package gate

import (
	"cmp"
	"slices"
	"strings"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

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
