package daemon

import (
	"context"

	"tethermux/internal/far/admit"
	"tethermux/internal/far/saved"
	"tethermux/internal/far/transcript"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// deedsHost is what the daemon does for the watcher of transcripts.
type deedsHost struct{ daemon *Daemon }

// follow records what the agents do until ctx ends.
func (h deedsHost) follow(ctx context.Context) {
	d := h.daemon
	defer d.log.recoverFrom("stopped recording the agents' tool calls")
	open, _ := d.admitter.Held()
	for _, id := range open {
		d.deeds.Poke(id)
	}
	d.deeds.Run(ctx)
}

// announce tells the watcher of the program that has run this client, which may be a Claude Code that is starting.
func (c client) announce(pane relay.SurfaceID) {
	if pane != relay.NoSurface {
		c.daemon.deeds.Announce(pane, procinfo.Parent(c.pid))
	}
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
	var entries []wire.Entry
	for _, event := range events {
		e := admit.Outcome(wire.What(event.What), event.Pane, nil)
		e.RequestID = event.Call
		e.Detail = redactor.Text(event.Detail)
		e.Deed = &wire.Deed{
			Agent: redactor.Text(event.Agent), Subagent: redactor.Text(event.Subagent), Session: event.Session,
			Tool: redactor.Text(event.Tool), Input: redactor.Text(event.Input), By: string(event.By),
		}
		entries = append(entries, e)
	}
	h.daemon.admitter.RecordWith(saved.Change{Key: deedsKey, Value: h.daemon.deeds.Saved()}, entries)
}
