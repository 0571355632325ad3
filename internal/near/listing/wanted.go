package listing

import (
	"slices"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// answeredIn returns the pane that has the dialog for a pane's prompt: its own, or its lead's.
func answeredIn(panes []wire.Pane, id relay.SurfaceID) relay.SurfaceID {
	for _, p := range panes {
		if p.ID == id && p.Agent.Prompt != nil && slices.ContainsFunc(panes, func(lead wire.Pane) bool { return lead.ID == p.Agent.Prompt.Pane }) {
			return p.Agent.Prompt.Pane
		}
	}
	return id
}

// Wanted returns the pane in which an answer is wanted, or else one with a result, or NoSurface.
// Of several it takes the next after the pane from, so that repeating it visits them all.
func Wanted(panes []wire.Pane, from relay.SurfaceID) relay.SurfaceID {
	for _, state := range []agentstate.State{agentstate.Blocked, agentstate.Error, agentstate.Done} {
		var ids []relay.SurfaceID
		for _, p := range panes {
			if p.Agent.State == state {
				ids = append(ids, answeredIn(panes, p.ID))
			}
		}
		if len(ids) > 0 {
			slices.Sort(ids)
			next, _ := slices.BinarySearch(ids, from+1)
			return ids[next%len(ids)]
		}
	}
	return relay.NoSurface
}
