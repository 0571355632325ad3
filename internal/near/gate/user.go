package gate

import (
	"time"

	"tethermux/internal/near/audit"
)

// RecordUser writes an act of the user's own, and returns nil once it is in the log.
func (g *Gate) RecordUser(record audit.Record) error {
	done := make(chan error, 1)
	queued := g.queue.add(0, func() {
		record.Caller = audit.User
		if g.decider != nil {
			record.WorkspaceID = g.decider.workspace
			record.Origin = g.decider.policies.origin()
		}
		done <- g.records.now(record)
	})
	if !queued {
		return errBehind
	}
	select {
	case err := <-done:
		return err
	case <-time.After(closeTimeout):
		return errBehind
	}
}
