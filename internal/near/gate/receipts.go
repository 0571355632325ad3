package gate

import (
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const falseUserFlag = "the host says that the user asked for this, but no command on this machine did"

// acceptUser takes an entry that a command of the user's has a receipt for, and reports whether this is one.
// That command has recorded the request, so the entry only confirms it.
func (d *decider) acceptUser(e wire.Entry, record audit.Record) (bool, error) {
	request := relay.Decode(e.Line)
	if e.Denial != nil || !d.records.receipts.Use(e.Receipt, d.daemon, request, e.Number) {
		return false, nil
	}
	if ledger.Starts(request.Method) {
		plan, objection := d.replan(ledger.UserPolicy(), e, request)
		if objection != nil {
			return false, nil
		}
		d.commit(plan, e)
		record.SurfaceID = plan.Surface.String()
	}
	record.Event = audit.Outcome
	record.What = audit.Confirmed
	record.Caller = ""
	record.Argv = nil
	record.Method = ""
	record.RequestID = request.ID
	return true, d.write(e, record)
}
