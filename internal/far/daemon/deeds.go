package daemon

import (
	"context"
	"sync"

	"tethermux/internal/far/admit"
	"tethermux/internal/far/transcript"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// deedsHost is what the daemon does for the watcher of transcripts.
type deedsHost struct{ daemon *Daemon }

// deeds has the daemon's watcher, which is made at first use.
type deeds struct {
	once    sync.Once
	watcher *transcript.Watcher
}

func (s *deeds) of(d *Daemon) *transcript.Watcher {
	s.once.Do(func() { s.watcher = transcript.New(deedsHost{d}) })
	return s.watcher
}

// follow records what the agents do until ctx ends.
func (s *deeds) follow(ctx context.Context, d *Daemon) {
	defer d.log.recoverFrom("stopped recording the agents' tool calls")
	s.of(d).Poke(relay.Lead)
	s.of(d).Run(ctx)
}

// Panes implements transcript.Host.
func (h deedsHost) Panes() (panes []transcript.Pane) {
	open, _ := h.daemon.admitter.Held()
	for _, id := range open {
		t, agent := h.daemon.panes.Get(id), h.daemon.panes.Agents.Get(id)
		if t == nil || agent == nil {
			continue
		}
		p := transcript.Pane{ID: id, PID: t.Info().PID, Working: agent.Status().State == agentstate.Working}
		if p.Working {
			t.Inspect(func(s *screen.Screen) { p.App = s.Agent().Current().App })
		}
		panes = append(panes, p)
	}
	return panes
}

// HasRoom implements transcript.Host.
func (h deedsHost) HasRoom() bool { return h.daemon.admitter.HasSpareRoom() }

// Record implements transcript.Host.
func (h deedsHost) Record(events []transcript.Event) {
	redactor := h.daemon.redactor.Load()
	for _, event := range events {
		e := admit.Outcome(wire.What(event.What), event.Pane, nil)
		e.RequestID = event.Call
		e.Detail = redactor.Text(event.Detail)
		e.Deed = &wire.Deed{
			Agent: redactor.Text(event.Agent), Subagent: redactor.Text(event.Subagent), Session: event.Session,
			Tool: redactor.Text(event.Tool), Input: redactor.Text(event.Input), By: string(event.By),
		}
		h.daemon.admitter.Record(e)
	}
}
