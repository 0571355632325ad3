// Package ledger lists what a workspace was granted, and decides requests against it.
// The proxy has the ledger that counts; the daemon has a copy, for when the link is down.
package ledger

import (
	"maps"
	"slices"

	"tethermux/authz"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// Ledger is not safe for concurrent use.
type Ledger struct {
	owner authz.Owner
	runs  map[relay.SurfaceID]relay.Run
	// base is the part of a planner's snapshot that no request changes, and the next id.
	base planner.Snapshot
}

// New returns a ledger that holds nothing.
func New(base planner.Snapshot) *Ledger {
	return &Ledger{
		owner: authz.Owner{Workspace: base.Workspace, Surfaces: map[relay.SurfaceID]relay.SurfaceID{}},
		runs:  map[relay.SurfaceID]relay.Run{},
		base:  base,
	}
}

// Decide authorizes and plans a call, and changes nothing. A new pane gets
// the proposed id unless that would reuse an id.
func (l *Ledger) Decide(policy authz.Policy, call authz.Call, proposed relay.SurfaceID) (planner.Plan, *relay.Error) {
	if denial := authz.Check(policy, l.owner, call); denial != nil {
		return planner.Plan{}, denial
	}
	snapshot := l.base
	snapshot.NextSurface = max(snapshot.NextSurface, proposed)
	snapshot.Run = l.runs[call.Request.Surface]
	return planner.Make(snapshot, call.Request)
}

// Commit enters an allowed plan. It returns a function that undoes that, for a verdict that never arrives.
// A pane that may close is held, and counts against the limit, until it is released.
func (l *Ledger) Commit(plan planner.Plan, caller relay.SurfaceID) (undo func()) {
	before, held := l.HeldPane(plan.Surface)
	switch plan.Step {
	case planner.Open:
		l.Hold(wire.HeldPane{Surface: plan.Surface, Maker: caller, Run: plan.Run})
		return func() { l.Release(plan.Surface) }
	case planner.Replace:
		if held {
			l.runs[plan.Surface] = plan.Run
		}
		return func() {
			if l.Holds(plan.Surface) {
				l.runs[plan.Surface] = before.Run
			}
		}
	default:
		return func() {}
	}
}

// Hold enters a pane that was granted before this ledger was made.
func (l *Ledger) Hold(h wire.HeldPane) {
	l.owner.Surfaces[h.Surface] = h.Maker
	l.runs[h.Surface] = h.Run
	l.base.NextSurface = max(l.base.NextSurface, h.Surface+1)
}

// Release gives a pane up for good.
func (l *Ledger) Release(id relay.SurfaceID) {
	l.owner.Release(id)
	delete(l.runs, id)
}

// HeldPane returns the entry of a pane that is held.
func (l *Ledger) HeldPane(id relay.SurfaceID) (wire.HeldPane, bool) {
	maker, ok := l.owner.Surfaces[id]
	return wire.HeldPane{Surface: id, Maker: maker, Run: l.runs[id]}, ok
}

// Holds reports whether the workspace owns a pane now.
func (l *Ledger) Holds(id relay.SurfaceID) bool {
	_, ok := l.runs[id]
	return ok
}

// Len is the number of panes held.
func (l *Ledger) Len() int { return len(l.runs) }

// Next is the id that a new pane would get.
func (l *Ledger) Next() relay.SurfaceID { return l.base.NextSurface }

// Bridge returns the command that shows a run of a pane.
func (l *Ledger) Bridge(id relay.SurfaceID, run relay.Run) (*planner.Bridge, error) {
	return planner.NewBridge(l.base, id, run)
}

// Surfaces returns the panes that are held, in order.
func (l *Ledger) Surfaces() []relay.SurfaceID { return slices.Sorted(maps.Keys(l.runs)) }

// Runs returns each pane that is held, with its run.
func (l *Ledger) Runs() map[relay.SurfaceID]relay.Run { return maps.Clone(l.runs) }

// SetExecutable changes the program of later bridges.
func (l *Ledger) SetExecutable(path string) { l.base.Executable = path }

// maxUserPanes bounds the local panes that a lying host can pass off as the doing of the user's command.
const maxUserPanes = 1024

// UserPolicy is the policy for the user's own commands, which refuses nothing that a person would do.
func UserPolicy() authz.Policy {
	return authz.Policy{MaxPanes: maxUserPanes, PaneScope: authz.ScopeWorkspace, WhenDetached: authz.DetachedAllow}
}

// Opens reports whether a method makes a new pane.
func Opens(method relay.Method) bool {
	return method == relay.MethodSplit || method == relay.MethodCreate
}

// Starts reports whether a method starts a process in a pane.
func Starts(method relay.Method) bool { return Opens(method) || method == relay.MethodRespawn }
