package listing

import (
	"cmp"
	"slices"
	"time"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Values of Pane.State.
const (
	Running     = "running"
	Dead        = "dead"
	Quarantined = "quarantined"
)

// Pane is one of a workspace's panes. Its texts are fit to show.
type Pane struct {
	ID      relay.SurfaceID `json:"id"`
	State   string          `json:"state"`
	Status  *int            `json:"status,omitempty"`
	Title   string          `json:"title"`
	Command string          `json:"command"`
	Started time.Time       `json:"started,omitzero"`
	Name    string          `json:"name,omitempty"`
	// Dir is the folder of its foreground process, and Branch the git branch there.
	Dir    string `json:"dir,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Memory is the bytes that its processes take.
	Memory int64 `json:"memory,omitempty"`
	// Server names the private server that holds it, if one does.
	Server string `json:"server,omitempty"`
	// Shown is set if a local pane shows it.
	Shown bool  `json:"shown"`
	Agent Agent `json:"agent"`
	// AnsweredIn is the pane that shows its dialog, if it has one.
	AnsweredIn relay.SurfaceID `json:"-"`
}

// Agent is what a pane's program is doing.
type Agent struct {
	State   agentstate.State `json:"state"`
	Since   time.Time        `json:"since,omitzero"`
	Kind    agentstate.Kind  `json:"kind,omitempty"`
	Message string           `json:"message,omitempty"`
	// Prompt is set for the pane that asks.
	Prompt *agentstate.Prompt `json:"prompt,omitempty"`
}

// Label is a word by which the commands take the pane: its name, or else "lead" or its id.
func (p Pane) Label() string {
	if p.ID == relay.Lead {
		return cmp.Or(p.Name, wire.LeadName)
	}
	return cmp.Or(p.Name, p.ID.String())
}

func panes(status wire.Status) []Pane {
	listed := []Pane{}
	quarantined := map[relay.SurfaceID]bool{}
	for _, id := range status.Quarantined {
		quarantined[id] = true
	}
	for _, p := range status.Panes {
		agent := p.Agent.Clean()
		pane := Pane{
			ID: p.ID, State: Running, Title: fault.Short(p.Title), Command: fault.Short(p.Command), Started: moment(p.Started),
			Name: fault.Short(p.Name), Server: fault.Short(p.Server), Shown: p.Shown, AnsweredIn: p.ID,
			Dir: fault.Path(p.Dir), Branch: fault.Short(p.Branch), Memory: max(p.Memory, 0),
			Agent: Agent{State: agent.State.Known(), Since: moment(cmp.Or(agent.Since, p.Started)), Kind: agent.Kind, Message: agent.Message, Prompt: agent.Prompt},
		}
		if agent.State == agentstate.Blocked {
			pane.AnsweredIn = answeredIn(status.Panes, p.ID)
		}
		if p.Dead {
			pane.State = Dead
			pane.Status = &p.Status
		}
		if quarantined[p.ID] {
			pane.State = Quarantined
			delete(quarantined, p.ID)
		}
		listed = append(listed, pane)
	}
	for id := range quarantined {
		listed = append(listed, Pane{ID: id, AnsweredIn: id, State: Quarantined, Agent: Agent{State: agentstate.Unknown}})
	}
	slices.SortFunc(listed, func(a, b Pane) int { return int(a.ID) - int(b.ID) })
	return listed
}

// moment reads a host's Unix time. It is zero for one that JSON cannot hold, whose years end at 9999.
func moment(seconds int64) time.Time {
	if seconds <= 0 || seconds >= 1<<35 {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}
