package agents

import (
	"slices"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
)

// rest says since when nothing has stirred around a Claude Code whose turn has ended.
type rest struct {
	since time.Time
	// result is the end of that turn, and changes the sum of its teammates' changes of status.
	result  result
	changes uint64
	// isTold is set once the rest has lasted long enough.
	isTold bool
}

// teamName returns the team that the pane is a teammate in, or "".
func (p *Pane) teamName() string {
	if process := p.sight.claude.process; process != nil {
		return process.Team
	}
	return ""
}

// mayRelay reports whether the program's report may stand for the prompt of another pane.
func (p *Pane) mayRelay() bool {
	return p.report.State == agentstate.Blocked && agent.ClaudeRelays(p.report.Message)
}

// leads reports whether mate's dialogs show in the pane. Where the processes cannot be seen, as in a container, only the reports tell.
func (p *Pane) leads(mate *Pane) bool {
	switch {
	case p == mate || p.ended || p.teamName() != "":
		return false
	case p.sight.claude.process == nil:
		return p.mayRelay() && mate.sight.ownerIs == nil && mate.report.Kind == agentstate.Permission && !mate.mayRelay()
	case p.sight.claude.team.Name == "":
		return mate.teamName() != "" && agent.SortClaudeTasks(p.report.Tasks).Teammates > 0
	}
	return mate.teamName() == p.sight.claude.team.Name
}

// leadLocked returns the lead of a teammate, and nil for any other pane.
func (s *Set) leadLocked(mate *Pane) (lead *Pane) {
	if mate.teamName() == "" && mate.report.Kind != agentstate.Permission {
		return nil
	}
	for _, p := range s.panes {
		if p.leads(mate) && (lead == nil || p.id < lead.id) {
			lead = p
		}
	}
	return lead
}

func (s *Set) teammatesLocked(lead *Pane) []*Pane {
	if lead.sight.claude.process == nil && !lead.mayRelay() {
		return nil
	}
	return s.whereLocked(func(mate *Pane) bool { return !mate.ended && lead.leads(mate) })
}

// withTasksLocked is the status of a Claude Code that has teammates or background tasks. It reports
// "working" for as long as any lives, so its transcript and its screen have to tell when its turn ends.
func (s *Set) withTasksLocked(p *Pane) conclusion {
	files := p.sight.claude
	tasks := agent.SortClaudeTasks(p.report.Tasks)
	mates := s.teammatesLocked(p)
	isActive := func(mate *Pane) bool {
		return mate.status.State == "" || mate.status.State == agentstate.Working || mate.status.State == agentstate.Blocked ||
			mate.report.State == agentstate.Blocked
	}
	willRead := func(name string) bool {
		return !p.departed[name] || slices.ContainsFunc(mates, func(mate *Pane) bool { return mate.agentName() == name })
	}
	// Escape before the reply's first word leaves no record, so there the screen is all that tells.
	hasEnded := files.turn.Ending != agent.NotEnded || p.sight.knowsBusy && len(files.turn.Waiting) == 0
	switch {
	case !hasEnded || p.sight.isBusy || tasks.Others > 0:
		p.rest = rest{}
		return in(agentstate.Working, p.report.Message)
	case slices.ContainsFunc(mates, isActive):
		p.rest = rest{}
		return in(agentstate.Working, "its teammates are at work")
	case tasks.Teammates > 0 && (files.team.WorksInProcess || slices.ContainsFunc(files.team.MailFor, willRead)):
		p.rest = rest{}
		p.lookInLocked(agent.Reaction)
		return in(agentstate.Working, p.status.Message)
	}

	now := rest{since: time.Now(), result: result{Turns: p.turns, At: files.turn.At}}
	for _, mate := range mates {
		now.changes += mate.status.Change
	}
	if now.result != p.rest.result || now.changes != p.rest.changes {
		p.rest = now
	}
	quietFor := agent.TranscriptLag
	if tasks.Teammates > 0 || files.turn.Ending == agent.NotEnded {
		quietFor = agent.TeamMail
	}
	if due := p.rest.since.Add(quietFor); !p.rest.isTold && p.sight.at.Before(due) {
		p.lookInLocked(time.Until(due))
		return in(agentstate.Working, "")
	}
	p.rest.isTold = true
	next := in(agentstate.Idle, "")
	switch files.turn.Ending {
	case agent.Finished:
		next = in(agentstate.Done, firstWords(files.turn.Said))
	case agent.Failed:
		next = in(agentstate.Error, firstWords(files.turn.Said))
	case agent.Interrupted, agent.NotEnded:
	}
	next.result = now.result
	return next
}
