// Package collect fetches what a workspace has left on its host while no proxy was there: its journals and
// its last screens. It also delivers kills, which lead to that.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"tethermux/internal/near/client"
	"tethermux/internal/near/config"
	"tethermux/internal/near/gate"
	"tethermux/internal/near/receipt"
	"tethermux/internal/near/self"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// maxJournals is far more than the daemons of one name leave.
const maxJournals = 256

// Collector brings one workspace's leftovers to this machine.
type Collector struct {
	Folder state.Folder
	Gate   *gate.Gate
	// Notice shows a line of progress.
	Notice func(line string)
}

// Found is what a fetch has found.
type Found struct {
	wire.Leftovers
	// Loss words Death as the end of a sentence, or is empty.
	Loss string
	// Journals are those that came, in order.
	Journals []Journal
}

// Journal is one that is on record now.
type Journal struct {
	Daemon string
	// Status is the lead's, or nil if the journal does not tell of an end.
	Status *int
}

// Ended returns the lead's status in the last journal that tells of the end of a daemon, or with "" of any.
func (f Found) Ended(daemon string) (status *int) {
	for _, j := range f.Journals {
		if daemon == "" || j.Daemon == daemon {
			status = cmp.Or(j.Status, status)
		}
	}
	return status
}

// CheckWelcome refuses the description of a daemon that no release of ours would give, or that only a later one can read.
func CheckWelcome(welcome wire.Welcome) error {
	switch {
	case !welcome.Workspace.Valid() || !relay.WorkspaceID(welcome.Daemon).Valid():
		return fmt.Errorf("%w: a malformed id", link.ErrProtocol)
	case welcome.Version > wire.Version:
		return fault.New("upgrade tethermux", "the workspace speaks protocol %d, and this release knows up to %d", welcome.Version, wire.Version)
	}
	return nil
}

// Fetch puts the journals of a collection on record. It replaces the connection's handlers.
func (c Collector) Fetch(ctx context.Context, conn *link.Conn, collection wire.Collection) (Found, error) {
	var mu sync.Mutex // A host may send its journals all at once.
	var journals []Journal
	var failure error
	conn.Handle(wire.Journal.Handle(func(s *link.Stream, request wire.JournalRequest) (link.Empty, error) {
		mu.Lock()
		defer mu.Unlock()
		if request.Ended == nil || len(journals) == maxJournals {
			failure = fmt.Errorf("%w: a journal is out of place", link.ErrProtocol)
		}
		if failure == nil {
			var journal Journal
			journal, failure = c.record(s, *request.Ended)
			journals = append(journals, journal)
		}
		return link.Empty{}, failure
	}))
	leftovers, err := wire.Collect.Call(ctx, conn, collection)
	conn.Handle()
	mu.Lock()
	defer mu.Unlock()
	found := Found{Leftovers: leftovers, Journals: journals}
	if death := leftovers.Death; death != nil {
		death.Why = fault.Long(death.Why)
		found.Loss = "died: " + death.Why
	}
	if err = cmp.Or(failure, err); err == nil && leftovers.Running == nil {
		err = c.noteDeath(leftovers.Death, collection.Forget || collection.Prune)
	}
	return found, err
}

// noteDeath keeps a death in this machine's listings for as long as the host tells of it.
func (c Collector) noteDeath(death *wire.Death, forgotten bool) error {
	if forgotten {
		death = nil
	}
	if stored := c.Folder.LoadOrEmpty(); stored.Target.Kind == "" || stored.Death == nil && death == nil {
		return nil
	}
	return c.Folder.Update(func(w *state.Workspace) { w.Death = death })
}

func (c Collector) record(s *link.Stream, header wire.Welcome) (Journal, error) {
	if err := CheckWelcome(header); err != nil {
		return Journal{}, err
	}
	notice := time.AfterFunc(wire.Heartbeat, func() { c.Notice("fetching the workspace's journal") })
	defer notice.Stop()
	status, err := c.Gate.Collect(s, header)
	return Journal{Daemon: header.Daemon, Status: status}, err
}

// NoteVanished records the end of the daemon that had the name here, unless it is the one that runs. why is the host's account, if any.
func (c Collector) NoteVanished(running, why string) {
	if stored, err := c.Folder.Load(); err == nil && stored.Daemon != "" && stored.Daemon != running {
		c.Gate.Vanished(stored.Daemon, stored.ID, why)
	}
}

// DeliverParked sends the kills that were kept for the next connection, and reports whether one of them ended a whole workspace.
func (c Collector) DeliverParked(ctx context.Context, conn *link.Conn) (endedOne bool, err error) {
	stored := c.Folder.LoadOrEmpty()
	for _, order := range stored.Parked {
		result, err := wire.KillPanes.Call(ctx, conn, wire.KillRequest{Name: c.Folder.Name, Kill: order})
		if errors.Is(err, link.Lost) || errors.Is(err, link.Cancelled) || errors.Is(err, wire.Unreachable) {
			return endedOne, err
		}
		endedOne = endedOne || err == nil && !result.Void && order.Surface == relay.NoSurface
		err = c.Folder.Update(func(w *state.Workspace) {
			w.Parked = slices.DeleteFunc(w.Parked, func(k wire.Kill) bool { return k == order })
		})
		if err != nil {
			return endedOne, err
		}
	}
	return endedOne, nil
}

// GateOptions returns what every gate of a workspace starts from.
func GateOptions(folder state.Folder, target transport.Target, settings config.Settings, warn func(string)) (gate.Options, error) {
	executable, err := self.Path()
	if err != nil {
		return gate.Options{}, fmt.Errorf("find this program, which the viewer's panes run: %w", err)
	}
	socket, err := client.ProxySocket(folder.Name)
	stored := folder.LoadOrEmpty()
	return gate.Options{
		Name: folder.Name, Dir: folder.Path, Log: settings.Audit.Log, Receipts: receipt.In(folder.Path), Policy: settings.Policy,
		Near: planner.Snapshot{Executable: executable, Socket: socket}, Host: target.Host(), Earlier: stored.Policies, Warn: warn,
	}, err
}
