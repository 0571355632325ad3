package daemon

import (
	"cmp"
	"slices"
	"time"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// surface is what the daemon knows of a granted pane, until the proxy knows that it is closed.
type surface struct {
	terminal *terminal
	// born and retired number the entries that tell the proxy of its opening and its end.
	// Born is 0 if the proxy granted it.
	born, retired uint64
	// last is the ledger's entry, once it is retired.
	last        wire.Holding
	quarantined bool
	// opened is set once the request that made it has succeeded, with or without a process.
	opened bool
}

// The methods here need the daemon's lock.

func (d *daemon) stamp(e wire.Entry) wire.Entry {
	d.number++
	e.Number, e.Made = d.number, time.Now()
	if weight(wire.Entry{Argv: e.Argv, Detail: e.Detail})+len(e.Argv) > maxArgv {
		e.Argv, e.Detail = d.journal.redactor.Argv(e.Argv), d.journal.redactor.Text(e.Detail)
	}
	return e
}

// recordOrFail numbers an entry, and sends or journals it.
func (d *daemon) recordOrFail(e wire.Entry) (uint64, error) {
	e = d.stamp(e)
	switch {
	case d.link != nil:
		d.journal.remember(e)
		d.link.conn.Send(e.Frame())
		if d.journal.bytes > 2*maxJournal { // the proxy records nothing
			d.dropLocked(d.link)
		}
	case d.links == 0: // the first link is about to be welcomed
		d.journal.remember(e)
	default:
		return e.Number, d.journal.store(e)
	}
	return e.Number, nil
}

// record is for what has happened and cannot be refused. If the disk fails, the entry waits in memory.
func (d *daemon) record(e wire.Entry) uint64 {
	number, err := d.recordOrFail(e)
	if err != nil && d.journal.bytes < maxJournal {
		e.Number, e.Made = number, time.Now()
		d.journal.remember(d.journal.redacted(e))
	}
	return number
}

// outcome returns an entry for something that no request asked for.
func outcome(what wire.What, id relay.SurfaceID, status *int) wire.Entry {
	return wire.Entry{What: what, Caller: relay.NoSurface, Surface: id, Status: status}
}

// retire gives a surface back to the gate; the entry with this number says so.
func (d *daemon) retire(id relay.SurfaceID, number uint64) {
	if s := d.surfaces[id]; s != nil && s.retired == 0 {
		s.last, _ = d.ledger.Holding(id)
		s.retired, s.terminal = number, nil
		d.ledger.Release(id)
		d.retiring = append(d.retiring, id)
	}
}

func (d *daemon) acknowledge(number uint64) {
	d.acknowledged = max(d.acknowledged, min(number, d.number))
	d.journal.acknowledge(d.acknowledged)
	for len(d.retiring) > 0 && d.surfaces[d.retiring[0]].retired <= d.acknowledged {
		delete(d.surfaces, d.retiring[0])
		d.retiring = d.retiring[1:]
	}
	d.changed.Broadcast()
}

// welcome describes the workspace as it was before the entries that are not yet acknowledged.
func (d *daemon) welcome() wire.Welcome {
	w := wire.Welcome{Version: wire.Version, Daemon: d.id, Workspace: d.workspace, PTY: true}
	for id, s := range d.surfaces {
		held, open := d.ledger.Holding(id)
		if !open {
			held = s.last
		}
		if held.Quarantined = s.quarantined; s.born <= d.acknowledged {
			w.Held = append(w.Held, held)
		}
	}
	slices.SortFunc(w.Held, func(a, b wire.Holding) int { return cmp.Compare(a.Surface, b.Surface) })
	return w
}
