package gate

import (
	"maps"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/receipt"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

const falseUserFlag = "the host says that the user asked for this, but no command on this machine did"

// lateClaim is how long after a command has ended its entries can still come on a link that is up to date:
// the host takes a while to learn of that end, and an entry may be as long on its way as a verdict.
const lateClaim = wire.ResumeTimeout + wire.VerdictTimeout

// acceptUser takes an entry that a command of the user's has a receipt for, and reports whether this is one.
// That command records the request, so the entry only confirms it, unless the command was cut off before it heard.
func (d *decider) acceptUser(e wire.Entry, record audit.Record) (bool, error) {
	request := relay.Decode(e.Line)
	claim := receipt.Claim{Receipt: e.Receipt, Daemon: d.daemon, Method: request.Method, Entry: e.Number}
	if d.live {
		claim.Since = time.Now().Add(-lateClaim)
	}
	cover := d.records.receipts.Take(claim, wire.Heartbeat/2)
	if e.Denial != nil || cover == receipt.None {
		return false, nil
	}
	d.receipts[e.Receipt] = true
	if ledger.Starts(request.Method) {
		plan, objection := d.replan(ledger.UserPolicy(), e, request)
		if objection != nil {
			return false, nil
		}
		d.commit(plan, e)
		record.SurfaceID = plan.Surface.String()
	}
	if cover == receipt.Unrecorded {
		record = decision(record, request, planner.Plan{Surface: e.Next}, nil, "")
		record.Caller = audit.User
		record.Detail = "your command was cut off, and the host says that it did this"
		return true, d.write(e, record)
	}
	record.Event = audit.Outcome
	record.What = audit.Confirmed
	record.Caller = ""
	record.Argv = nil
	record.Method = ""
	record.RequestID = request.ID
	return true, d.write(e, record)
}

// forgetReceiptsLater removes the receipts that no entry after an acknowledged one can need. The host sends their entries
// again unless that acknowledgement has reached it, which it has if the link outlives both sides' limits of silence.
func (f *Feed) forgetReceiptsLater(acknowledged uint64) {
	g := f.gate
	// Once all from before the link is acknowledged, the host has also given up what a command that was cut off had asked of it.
	sweeps := acknowledged >= f.last && !f.swept
	if !sweeps && len(g.decider.receipts) == 0 {
		return
	}
	f.swept = f.swept || sweeps
	linked, attached := f.conn.Context(), f.attached // The timer must not keep a lost link's buffers in memory.
	g.records.later(2*wire.DeadAfter+wire.Heartbeat, func() {
		if linked.Err() != nil {
			return
		}
		maps.DeleteFunc(g.decider.receipts, func(name string, _ bool) bool { return g.records.receipts.RemoveSpent(name, acknowledged) })
		if sweeps {
			g.records.receipts.RemoveOlder(attached.Add(-wire.ResumeTimeout))
		}
	})
}
