package gate

import (
	"cmp"
	"errors"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Collect serves the wire.Journal of a daemon that no link is attached to. If it returns no error, all of that is on disk here.
// It returns the lead's status, if the journal has that.
func (g *Gate) Collect(s *link.Stream, welcome wire.Welcome) (*int, error) {
	var d *decider
	err := g.queue.run(s.Context(), func() error {
		d = g.decider
		if d == nil || d.daemon != welcome.Daemon {
			d = newDecider(g.records, g.options, welcome)
			if err := d.resume(); err != nil {
				return g.explainUnrecorded(err)
			}
		}
		return g.collect(s, d)
	})
	if err != nil {
		return nil, err
	}
	return d.ended, nil
}

func (g *Gate) collect(s *link.Stream, d *decider) error {
	for {
		e, err := link.Receive[wire.Entry](s)
		switch {
		case err != nil:
			return err
		case e.What == wire.Live:
			return g.explainUnrecorded(g.records.sync())
		case e.What == wire.Asked: // Nobody waits for a verdict.
			e = e.Withdraw()
		}
		if _, err := d.take(e); err != nil {
			return g.explainUnrecorded(err)
		}
	}
}

func (g *Gate) explainUnrecorded(err error) error {
	if err == nil || errors.Is(err, link.ErrProtocol) || errors.Is(err, audit.ErrFull) {
		return err
	}
	return fault.New("make room for "+g.options.Dir+", and try again", "the record of an ended workspace cannot be written: %w", err)
}

// Vanished records that a daemon no longer runs, unless the log has its end already. Why is the host's account, if any.
func (g *Gate) Vanished(daemon string, workspace relay.WorkspaceID, why string) {
	g.queue.add(0, func() {
		if len(g.records.backlog) > 0 {
			_ = g.records.flush() // The record of the end may be in the backlog.
		}
		known, err := audit.Summarize(g.options.Dir, daemon)
		if err == nil && known.Ended {
			return
		}
		d := g.decider
		if d == nil || d.daemon != daemon {
			d = newDecider(g.records, g.options, wire.Welcome{Daemon: daemon, Workspace: workspace})
		}
		d.record(audit.Record{
			Event: audit.Lifecycle, What: audit.Gone, Flag: "the workspace ended without a record, so its last entries may be missing",
			From: known.At, Until: time.Now(),
			Detail: "its daemon " + cmp.Or(why, "no longer runs, as after a reboot or a kill, or another computer collected its end"),
		})
	})
}
