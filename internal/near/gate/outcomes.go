package gate

import (
	"slices"
	"strconv"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
)

// unknownOutcome stands for a word that no entry of this release has.
const unknownOutcome = "unknown"

var outcomes = []wire.What{wire.Started, wire.Failed, wire.Exited, wire.Closed, wire.Killed, wire.Unsupported, wire.Saved, wire.Server, wire.Ended, wire.Restarted, wire.Upgraded, wire.Prompt, wire.Answered}

// outcome records what the host says has happened, and lets go of a pane that has closed.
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
