package gate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Collect reads an ended daemon's journal from conn, records it, and then lets the host delete it.
// It returns the lead's status, if the journal has that.
func (g *Gate) Collect(ctx context.Context, conn *wire.Conn, welcome wire.Welcome) (*int, error) {
	var d *decider
	done := make(chan error, 1)
	g.queue.add(0, func() {
		var err error
		d = g.decider
		if d == nil || d.daemon != welcome.Daemon {
			d = newDecider(g.records, g.options, welcome)
			err = g.explainUnrecorded(d.resume())
		}
		if err == nil {
			err = g.collect(conn, d)
		}
		done <- err
	})
	select {
	case err := <-done:
		return d.ended, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (g *Gate) collect(conn *wire.Conn, d *decider) error {
	for {
		f, err := conn.Recv()
		switch {
		case err != nil:
			return err
		case f.Kind == wire.KindEntry:
			var e wire.Entry
			e, err = wire.ParseEntry(f)
			if err == nil && e.What != wire.Asked {
				_, err = d.take(e)
			}
		case f.Kind == wire.KindCaughtUp:
			d.flagSuspected()
			err = g.records.sync()
			if err == nil {
				conn.SendNumber(wire.KindAck, 0, d.applied, nil)
				return nil
			}
		}
		if err != nil {
			return g.explainUnrecorded(err)
		}
	}
}

func (g *Gate) explainUnrecorded(err error) error {
	if err == nil || errors.Is(err, wire.ErrProtocol) || errors.Is(err, audit.ErrFull) {
		return err
	}
	return fault.New("make room for "+g.options.Dir+", and try again", "the record of an ended workspace cannot be written: %w", err)
}

// Vanished records that a daemon no longer runs, unless the log has its end already. Why is the host's account, if any.
func (g *Gate) Vanished(daemon string, workspace relay.WorkspaceID, why string) {
	g.queue.add(0, func() {
		if len(g.records.backlog) > 0 {
			_ = g.records.flush() // the end may be among them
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
