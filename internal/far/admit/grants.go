package admit

import (
	"cmp"
	"maps"
	"slices"

	"tethermux/internal/far/saved"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// grantedPane is what the admitter knows of a pane, until the proxy knows that it is closed.
type grantedPane struct {
	// created and retired number the entries that tell the proxy of its opening and its end.
	// Created is 0 if the proxy granted it.
	created, retired uint64
	// last is the ledger's entry, once it is retired.
	last        wire.HeldPane
	quarantined bool
	// opened is set once the request that made it has succeeded, with or without a process.
	opened bool
	// starting has the runs whose grants are not done yet, each with the entry for its success.
	starting map[relay.Run]wire.Entry
}

// grantLocked enters a plan. If the daemon made it, decided is the number of the entry that says so.
func (a *Admitter) grantLocked(e wire.Entry, plan planner.Plan, decided uint64) shimapi.Grant {
	if held, _ := a.ledger.HeldPane(plan.Surface); plan.Step == planner.Replace {
		plan.Run = max(plan.Run, held.Run+1)
	}
	a.ledger.Commit(plan, e.Caller)
	if plan.Step == planner.Open {
		a.panes[plan.Surface] = &grantedPane{created: decided}
	}
	starts := plan.Step == planner.Open || plan.Step == planner.Replace
	p := cmp.Or(a.panes[plan.Surface], &grantedPane{})
	result := wire.Entry{What: wire.Started, RequestID: e.RequestID, Method: e.Method, Caller: e.Caller, Surface: plan.Surface}
	starting := relay.Run(0)
	if starts {
		if p.starting == nil {
			p.starting = map[relay.Run]wire.Entry{}
		}
		starting = plan.Run
		p.starting[starting] = result
		a.unsaved = true
		a.heldChanged()
	}
	done := func(err error) {
		if err != nil || starts {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.finishLocked(p, result, starting, err)
		}
	}
	return shimapi.Grant{Surface: plan.Surface, Run: plan.Run, RequestID: e.RequestID, Done: done}
}

// finishLocked records the outcome of a grant. run is the one that it was to start, or 0.
func (a *Admitter) finishLocked(p *grantedPane, result wire.Entry, run relay.Run, err error) {
	if err != nil {
		result.What = wire.Failed
		result.Detail = err.Error()
	}
	p.opened = p.opened || err == nil
	delete(p.starting, run)
	a.unsaved = true
	if err != nil && ledger.Opens(result.Method) {
		a.retireLocked(result.Surface, a.nextNumberLocked())
	}
	a.appendLocked(result)
	a.changed.Broadcast()
}

// Outcome returns an entry for something that no request asked for.
func Outcome(what wire.What, id relay.SurfaceID, status *int) wire.Entry {
	return wire.Entry{What: what, Caller: relay.NoSurface, Surface: id, Status: status}
}

// Record is for what has happened and cannot be refused. It does not wait for the disk.
func (a *Admitter) Record(e wire.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.appendLocked(e)
}

// RecordWith is Record for entries that are saved in one step with the state that they came from.
func (a *Admitter) RecordWith(state saved.Change, entries []wire.Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.journal.AppendAll(entries, state)
}

// PaneExited records an exit, after the start of the same run.
func (a *Admitter) PaneExited(id relay.SurfaceID, run relay.Run, status int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for p := a.panes[id]; p != nil && p.starting[run].What != ""; {
		a.changed.Wait()
	}
	a.appendLocked(Outcome(wire.Exited, id, &status))
}

// PaneClosed records the end of a pane. One that failed to open ends with its request's failure.
func (a *Admitter) PaneClosed(id relay.SurfaceID, ran bool, status int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if p := a.panes[id]; ran || p != nil && p.opened {
		a.closeLocked(id, status)
	}
}

func (a *Admitter) closeLocked(id relay.SurfaceID, status int) {
	a.retireLocked(id, a.nextNumberLocked())
	a.appendLocked(Outcome(wire.Closed, id, &status))
}

// Killed records the user's order to end a pane that is held, or with NoSurface all.
func (a *Admitter) Killed(id relay.SurfaceID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if id == relay.NoSurface || a.ledger.Holds(id) {
		a.appendLocked(Outcome(wire.Killed, id, nil))
	}
}

// retireLocked gives a pane back to the gate; the entry with this number says so.
func (a *Admitter) retireLocked(id relay.SurfaceID, number uint64) {
	if p := a.panes[id]; p != nil && p.retired == 0 {
		p.last, _ = a.ledger.HeldPane(id)
		p.retired = number
		a.ledger.Release(id)
		a.retiring = append(a.retiring, id)
		a.unsaved = true
		a.heldChanged()
	}
}

func (a *Admitter) acknowledgeLocked(number uint64) {
	defer a.changed.Broadcast()
	a.acknowledged = a.journal.Acknowledge(number)
	for len(a.retiring) > 0 && a.panes[a.retiring[0]].retired <= a.acknowledged {
		delete(a.panes, a.retiring[0])
		a.retiring = a.retiring[1:]
		a.unsaved = true
	}
}

// Held returns the panes that are granted and not closed, and those of them that are quarantined, in order.
func (a *Admitter) Held() (open, quarantined []relay.SurfaceID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(a.panes)) {
		if p := a.panes[id]; p.retired == 0 {
			open = append(open, id)
			if p.quarantined {
				quarantined = append(quarantined, id)
			}
		}
	}
	return open, quarantined
}

func (a *Admitter) journalHeader() wire.Welcome {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.welcomeLocked()
}

// welcomeLocked describes the workspace as it was before the entries that are not yet acknowledged.
func (a *Admitter) welcomeLocked() wire.Welcome {
	w := a.identity
	w.Last = a.journal.Last()
	w.Acknowledged = a.acknowledged
	for _, id := range slices.Sorted(maps.Keys(a.panes)) {
		p := a.panes[id]
		held, open := a.ledger.HeldPane(id)
		if !open {
			held = p.last
		}
		held.Quarantined = p.quarantined
		if p.created <= a.acknowledged {
			w.Held = append(w.Held, held)
		}
	}
	return w
}
