package agents

import (
	"cmp"
	"strings"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
)

// maxMessage is how many characters of a request, or of an agent's last message, go into a status's message.
const maxMessage = 400

// result tells one end of a turn from another.
type result struct {
	Turns uint64 `json:"turns"`
	// At is set for a turn whose end only the transcript shows.
	At time.Time `json:"at,omitzero"`
}

// conclusion is a pane's status, without the fields that publishing fills in.
type conclusion struct {
	agentstate.Status
	prompt *prompt
	result result
	// isPending is set if it is too early to say. The pane's status then stays as it is.
	isPending bool
}

func in(state agentstate.State, message string) conclusion {
	return conclusion{Status: agentstate.Status{State: state, Message: message}}
}

// updateLocked publishes the status of the pane, and of the others of its team, which depend on it.
func (p *Pane) updateLocked() {
	lead := cmp.Or(p.set.leadLocked(p), p)
	for _, mate := range p.set.teammatesLocked(lead) {
		mate.concludeLocked()
	}
	lead.concludeLocked()
}

func (p *Pane) concludeLocked() {
	if p.ended {
		return
	}
	next := p.believeLocked()
	if left := p.restoringLocked(next); left > 0 {
		p.lookInLocked(left)
		return
	}
	isResult := next.State == agentstate.Done || next.State == agentstate.Error
	expectsTurn := time.Now().Before(p.input.turnDue)
	switch {
	case next.isPending && p.status.State == agentstate.Blocked && (p.prompt == nil || p.prompt.turns != p.turns):
		next = in(agentstate.Working, "")
	case next.isPending:
		return
	case expectsTurn && (next.State == agentstate.Idle || isResult && next.result == p.seen):
		p.lookInLocked(time.Until(p.input.turnDue))
		next = in(agentstate.Working, "")
	case isResult && next.result == p.seen:
		// That is no change of the program's, and so meets no wait for one.
		p.publishLocked(agentstate.Status{State: agentstate.Idle}, p.status.State != next.State && p.status.State != agentstate.Idle, nil)
		return
	case isResult:
		isNews := next.State != p.status.State || next.result != p.told
		p.told = next.result
		p.publishLocked(next.Status, isNews, nil)
		return
	}
	isAnother := next.prompt != nil && p.prompt != nil && next.prompt.request != p.prompt.request
	isNews := next.State != p.status.State || isAnother || next.Relayed != p.status.Relayed || next.Relayed && next.Message != p.status.Message
	p.publishLocked(next.Status, isNews, next.prompt)
}

// believeLocked weighs the program's report against what the last look found.
func (p *Pane) believeLocked() conclusion {
	next := in(p.report.State, p.report.Message)
	if next.State == "" {
		next.State = p.sight.state
	}
	if p.report.State == "" && p.sight.finished {
		next.State = agentstate.Done
	}
	isClaude := p.sight.claude.process != nil
	switch {
	case next.State == agentstate.Blocked:
		next = p.set.blockedLocked(p)
	case next.State == "":
		next = p.unreportedLocked()
	case next.State == agentstate.Working && isClaude && len(p.report.Tasks) > 0:
		return p.set.withTasksLocked(p)
	case next.State == agentstate.Done && isClaude:
		next = p.withLastMessageLocked()
	}
	next.result = result{Turns: p.turns}
	return next
}

// unreportedLocked is the status of a program that has told nothing, but may have rung the bell.
func (p *Pane) unreportedLocked() conclusion {
	const rang = "rang the bell"
	switch {
	case p.quit != "":
		return in("", p.quit+" has ended")
	case p.rangAt.IsZero():
		return conclusion{}
	case p.sight.at.Before(p.rangAt.Add(agent.BetweenLooks)):
		// A command that rings as it ends needs a moment to give the terminal back to its shell.
		p.lookInLocked(time.Until(p.rangAt.Add(agent.BetweenLooks)))
		return conclusion{isPending: true}
	case p.sight.atShell:
		return in(agentstate.Done, rang)
	}
	return in(agentstate.Blocked, rang)
}

// withLastMessageLocked holds a reported end of a turn until the transcript has it too, so that its message can be read.
func (p *Pane) withLastMessageLocked() conclusion {
	turn := p.sight.claude.turn
	isWritten := turn.Ending != agent.NotEnded && p.reportedAt.Sub(turn.At) < agent.TranscriptLag && p.sight.at.After(p.reportedAt)
	switch {
	case p.told == result{Turns: p.turns}:
		return in(agentstate.Done, p.status.Message)
	case !isWritten && time.Since(p.reportedAt) < agent.TranscriptLag:
		p.lookInLocked(agent.Frame)
		return conclusion{isPending: true}
	case turn.Ending == agent.Finished:
		return in(agentstate.Done, firstWords(turn.Said))
	}
	return in(agentstate.Done, p.report.Message)
}

// firstWords returns the start of a text. It cuts between words, so that no secret is left in part, and unrecognised.
func firstWords(text string) string {
	text = strings.TrimSpace(text)
	if start := fault.Cut(text, maxMessage); start != text {
		return start[:max(strings.LastIndexAny(start, " \n"), 0)] + " …"
	}
	return text
}

// publishLocked makes next the pane's status. Only news counts as a change, for which waits end and alerts are given.
func (p *Pane) publishLocked(next agentstate.Status, isNews bool, open *prompt) {
	next.Change, next.Since = p.status.Change, p.status.Since
	if isNews {
		next.Change++
	}
	if isNews || next.State != p.status.State {
		next.Since = time.Now().Unix()
	}
	change := Change{Pane: p.id, Name: p.name, AttendedUntil: p.input.attendedUntil}
	if p.prompt != nil && (open == nil || open.shown.ID != p.prompt.shown.ID) {
		change.Answered = p.prompt.answered
	}
	p.prompt = open
	if open != nil {
		next.Prompt = open.shown
		if shownIn := p.set.panes[open.shown.Pane]; shownIn != nil {
			change.AttendedUntil = shownIn.input.attendedUntil
		}
	}
	if next == p.status {
		return
	}
	p.status = next
	if p.latest == nil {
		p.latest = map[agentstate.State]agentstate.Status{}
	}
	p.latest[next.State] = next
	change.Status = next
	p.set.changed(change)
	p.set.offerLocked(p)
	p.stirred.Notify()
}
