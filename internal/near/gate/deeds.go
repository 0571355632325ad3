package gate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// leftOutPeriod is how often the tool records that the log has no room for are counted in it.
const leftOutPeriod = 10 * time.Minute

// deed records what the host says that an agent did. It changes nothing in the ledger.
func (d *decider) deed(e wire.Entry, record audit.Record) error {
	record.Event, record.What, record.Detail = audit.Outcome, string(e.What), e.Detail
	record.Caller, record.Argv, record.Method = "", nil, ""
	record.Agent, record.Subagent, record.Session = e.Deed.Agent, e.Deed.Subagent, e.Deed.Session
	by := ""
	if slices.Contains([]string{"rule", "hook", "person"}, e.Deed.By) {
		by = e.Deed.By
	}
	switch record.What {
	case audit.Called:
		record.Event, record.Tool, record.Input = audit.Tool, e.Deed.Tool, e.Deed.Input
	case audit.Ran, audit.Failed:
		record.Event, record.Tool, record.ApprovedBy = audit.Tool, e.Deed.Tool, by
	case audit.Refused:
		record.Event, record.Tool, record.RefusedBy = audit.Tool, e.Deed.Tool, by
	case audit.TurnEnded, audit.APIError:
	case audit.Unread:
		record.Flag = "tool calls of this pane are missing"
	default:
		record.What = unknownOutcome
		record.Detail = fault.Short(string(e.What)) + ": " + e.Detail
	}
	if e.Number > d.recorded && record.Flag == "" && !d.records.hasToolRoom() {
		d.records.leaveOut(record)
		return nil
	}
	return d.write(e, record)
}

// leftOut counts the records of agents' deeds that the log has had no room for.
type leftOut struct {
	count uint64
	// gap is the record that will stand for them, and written is when the last such was.
	gap     audit.Record
	written time.Time
}

func (r *recorder) hasToolRoom() bool { return r.log == nil || r.log.HasToolRoom() }

func (r *recorder) leaveOut(record audit.Record) {
	l := &r.leftOut
	at := cmp.Or(record.HostTime, time.Now())
	if l.count == 0 {
		l.gap = audit.Record{
			Event: audit.Lifecycle, What: audit.Gap, Workspace: r.name, WorkspaceID: record.WorkspaceID, Origin: record.Origin, Daemon: record.Daemon,
			From: at, Detail: "they have filled their share of the log; raise [audit] max_bytes, or lower keep_days",
		}
	}
	l.count++
	l.gap.Number, l.gap.Until = record.Number, at
	if l.written.IsZero() {
		r.notice("agents' tool calls have filled their share of the audit log, and are only counted; raise [audit] max_bytes, or lower keep_days")
	}
	if time.Since(l.written) >= leftOutPeriod {
		r.countLeftOut()
		_ = r.flush() // The record waits in the backlog, and the user is warned.
	}
}

// countLeftOut adds the gap for what has been left out so far, if anything has.
func (r *recorder) countLeftOut() {
	l := &r.leftOut
	if l.count == 0 {
		return
	}
	l.gap.Flag = fmt.Sprintf("%d records of agents' tool calls were left out", l.count)
	if l.gap.Number < r.highest { // The log holds entries in order.
		l.gap.Number = 0
	}
	r.backlog = append(r.repeats.end(r.repeats.entries, r.backlog), l.gap)
	*l = leftOut{written: time.Now()}
}
