package admit

import (
	"maps"
	"slices"
	"syscall"

	"tethermux/internal/far/saved"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const ledgerKey = "ledger"

// errInterrupted is the outcome of a request that was under way when its daemon died.
var errInterrupted = &relay.Error{Code: relay.CodeUnavailable, Message: "the workspace's daemon was replaced while this was under way"}

// appendLocked adds an entry to the journal. The ledger is saved in the same step, so it must already
// have the change that the entry tells of; nextNumberLocked gives the entry's number beforehand.
func (a *Admitter) appendLocked(e wire.Entry) (number uint64) {
	return a.journal.Append(e, a.changesLocked()...)
}

func (a *Admitter) nextNumberLocked() uint64 { return a.journal.Last() + 1 }

// saveLocked follows a change that makes no entry.
func (a *Admitter) saveLocked() { a.journal.Commit(a.changesLocked()...) }

func (a *Admitter) changesLocked() []saved.Change {
	changes := []saved.Change{saved.Archived("requests", a.archiveRequests)}
	if a.unsaved {
		a.unsaved = false
		changes = append(changes, saved.Archived(ledgerKey, a.archiveLedger))
	}
	return changes
}

func (a *Admitter) archiveRequests(ar *archive.Archive) {
	requests := a.requests.Load()
	archive.Int(ar, &requests)
	if ar.Loading {
		a.requests.Store(requests)
	}
}

func (a *Admitter) archiveLedger(ar *archive.Archive) {
	next := max(a.ledger.Next(), a.nextID)
	archive.Int(ar, &next)
	archive.Slice(ar, &a.retiring, func(id *relay.SurfaceID) { archive.Int(ar, id) })
	archive.Map(ar, &a.panes, func(id *relay.SurfaceID, granted **grantedPane) {
		archive.Int(ar, id)
		archive.Pointer(ar, granted, (*grantedPane).archive)
		held, _ := a.ledger.HeldPane(*id)
		archiveHeldPane(ar, &held)
		if ar.Loading && (*granted).retired == 0 {
			a.ledger.Hold(held)
		}
	})
	if ar.Loading {
		a.nextID = next
	}
}

func (p *grantedPane) archive(a *archive.Archive) {
	archive.Int(a, &p.created, &p.retired)
	archiveHeldPane(a, &p.last)
	a.Bool(&p.quarantined, &p.opened)
	archive.Map(a, &p.starting, func(run *relay.Run, result *wire.Entry) {
		archive.Int(a, run)
		archive.JSON(a, result)
	})
}

func archiveHeldPane(a *archive.Archive, h *wire.HeldPane) {
	archive.Int(a, &h.Surface, &h.Maker)
	archive.Int(a, &h.Run)
}

// Restore loads what the admitter of the daemon before had saved, and changes none of that. Settle must follow.
func (a *Admitter) Restore() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	asked, err := a.journal.Restore()
	if err != nil {
		return err
	}
	for _, e := range asked {
		a.asks = append(a.asks, &ask{entry: e, settled: make(chan struct{})})
	}
	a.acknowledged = a.journal.Acknowledge(0)
	a.ledger.Release(relay.Lead)
	clear(a.panes)
	if _, err := a.store.Load(ledgerKey, a.archiveLedger); err != nil {
		return err
	}
	_, err = a.store.Load("requests", a.archiveRequests)
	return err
}

// Settle puts on record what became of the requests that were under way when the daemon before ended.
// runOf returns a pane's latest run, and false if it has no terminal.
func (a *Admitter) Settle(runOf func(relay.SurfaceID) (relay.Run, bool)) {
	open, _ := a.Held()
	runs := map[relay.SurfaceID]relay.Run{}
	for _, id := range open {
		if run, exists := runOf(id); exists {
			runs[id] = run
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.asks) > 0 {
		a.settleLocked(a.asks[0], shimapi.Grant{}, a.denyLocked(a.withdrawLocked(a.asks[0]), errInterrupted))
	}
	for _, id := range open {
		p := a.panes[id]
		latest, exists := runs[id]
		for _, run := range slices.Sorted(maps.Keys(p.starting)) {
			var err error
			if latest < run || !exists {
				err = errInterrupted
			}
			a.finishLocked(p, p.starting[run], run, err)
		}
		if !exists && p.retired == 0 {
			a.closeLocked(id, 128+int(syscall.SIGHUP))
		}
	}
	a.journal.Spool(true)
}
