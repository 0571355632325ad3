package agents

import (
	"maps"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/screen"
)

// Saved is what one daemon hands to the next about a pane's agent. The rest is found again by looking.
type Saved struct {
	Name   string                                 `json:"name,omitempty"`
	Status agentstate.Status                      `json:"status"`
	Latest map[agentstate.State]agentstate.Status `json:"latest,omitempty"`
	Ended  bool                                   `json:"ended,omitempty"`
	Quit   string                                 `json:"quit,omitempty"`
	RangAt time.Time                              `json:"rang_at,omitzero"`
	// Shown and Finished are the state of an agent that does not report.
	Shown    agentstate.State `json:"shown,omitempty"`
	Finished bool             `json:"finished,omitempty"`
	Turns    uint64           `json:"turns"`
	Told     result           `json:"told"`
	Seen     result           `json:"seen"`
	// Transcript is the file that has Claude Code's last message.
	Transcript string `json:"transcript,omitempty"`
	// Prompts counts those of the whole workspace.
	Prompts int `json:"prompts"`
}

// Saved returns what Restore needs.
func (p *Pane) Saved() Saved {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	return Saved{
		Name: p.name, Status: p.status, Latest: maps.Clone(p.latest), Ended: p.ended, Quit: p.quit, RangAt: p.rangAt,
		Shown: p.sight.state, Finished: p.sight.finished, Turns: p.turns, Told: p.told, Seen: p.seen, Prompts: p.set.prompts,
		Transcript: p.sight.claude.turn.Transcript,
	}
}

// Restore gives a new pane the status that it had under the last daemon, as no news. Its screen, with
// the program's reports, and its process must be back, and no output may have been read yet.
func (p *Pane) Restore(saved Saved) {
	p.terminal.Inspect(func(s *screen.Screen) {
		s.Agent().TakeChanges()
		p.set.mu.Lock()
		defer p.set.mu.Unlock()
		p.set.prompts = max(p.set.prompts, saved.Prompts)
		p.name = saved.Name
		p.status = saved.Status
		p.latest = saved.Latest
		p.program = program{
			ended: saved.Ended, report: s.Agent().Current(), turns: saved.Turns, quit: saved.Quit, rangAt: saved.RangAt,
			told: saved.Told, seen: saved.Seen, restoredAt: time.Now(), input: input{at: time.Now()},
		}
		p.sight.state = saved.Shown
		p.sight.finished = saved.Finished
		p.sight.claude.turn.Transcript = saved.Transcript
		if shown := saved.Status.Prompt; shown != nil {
			p.prompt = &prompt{shown: shown, request: shown.ID, turns: p.turns, reported: p.report.Message}
		}
		p.lookInLocked(0)
	})
}

// ArchiveClosed saves or loads where the panes that closed last have their transcripts.
func (s *Set) ArchiveClosed(a *archive.Archive) {
	s.mu.Lock()
	defer s.mu.Unlock()
	archive.Slice(a, &s.closed, func(c *closedPane) {
		archive.Int(a, &c.id)
		a.String(&c.transcript)
	})
}

// restoringLocked returns how much longer the restored status stands against next. All of a team's
// panes have to be looked at first, and the team's rest has to be seen again.
func (p *Pane) restoringLocked(next conclusion) time.Duration {
	if next.State == agentstate.Blocked {
		return time.Until(p.restoredAt.Add(agent.Reaction))
	}
	return time.Until(p.restoredAt.Add(2 * agent.TeamMail))
}
