package gate

import (
	"cmp"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/syncutil"
)

// RecordUser writes an act of the user's own, and returns nil once it is in the log.
func (g *Gate) RecordUser(record audit.Record) error {
	return g.recordAct(func() (audit.Record, error) {
		record.Caller = cmp.Or(record.Caller, audit.User)
		if g.decider != nil {
			record.WorkspaceID = g.decider.workspace
			record.Origin = g.decider.policies.origin()
		}
		return record, nil
	})
}

// recordAct has the gate's goroutine describe and record an act, which may go ahead only if this returns nil.
// It gives up after closeTimeout. A record that is written after that is followed by the act's failure.
func (g *Gate) recordAct(describe func() (audit.Record, error)) error {
	done := make(chan error)
	abandoned := make(chan struct{})
	queued := g.queue.add(0, func() {
		if syncutil.IsClosed(abandoned) {
			return
		}
		record, err := describe()
		if err == nil {
			err = g.records.now(record)
		}
		select {
		case done <- err:
		case <-abandoned:
			if err == nil && record.Decision == audit.Allow {
				_ = g.records.eventually(record.Refused(errBehind), 0) // If the backlog is full, the next entry ends the link.
			}
		}
	})
	if !queued {
		return errBehind
	}
	select {
	case err := <-done:
		return err
	case <-time.After(closeTimeout):
		close(abandoned)
		return errBehind
	}
}
