package agents

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Pane is the agent in one pane. Its terminal calls the methods in this file, under its own lock.
type Pane struct {
	set      *Set
	id       relay.SurfaceID
	terminal Terminal
	// visiting admits one visit at a time, and stirred tells it of output and of changes of status.
	visiting chan struct{}
	stirred  syncutil.Broadcast

	name     string
	lookDue  time.Time
	nextLook *time.Timer
	program
	status agentstate.Status
	// latest has the last status in each state, for a wait that starts late.
	latest map[agentstate.State]agentstate.Status
}

// program is all that is known of a pane's present process.
type program struct {
	ended bool
	// report is the program's own word, since reportedAt. turns counts its changes of state, and those that the screen shows.
	report     agentstate.Report
	reportedAt time.Time
	turns      uint64
	// news counts the events after which a dialog that does not fit the screen has to be read again.
	news  uint64
	sight sight
	// rangAt is the time of a bell that has not been answered.
	rangAt time.Time
	// quit names an agent that has ended and left a shell behind, until something is typed.
	quit   string
	input  input
	prompt *prompt
	// seen is a result that needs the user no longer, and told is the last one that was published.
	seen, told result
	rest       rest
	// departed has the names of a lead's teammates whose panes have ended.
	departed map[string]bool
	// restoredAt is when Restore was called, unless the program has reported or been typed to since.
	restoredAt time.Time
}

// input is what has been typed into a pane.
type input struct {
	// at is the time of the last input. It equals takenAt if that was a prompt or an answer which the agent has taken.
	at, takenAt   time.Time
	attendedUntil time.Time
	// typist is who types through tmux.
	typist string
	// turnDue is the time until which a turn is expected of a prompt that was sent.
	turnDue time.Time
	// ownDraft is set while all the text in the input box came from Send.
	ownDraft bool
	// stashed is the draft that was put aside for an answer or a prompt, until that has been brought back.
	stashed string
	echoes  []echo
}

// Status returns what the agent is doing.
func (p *Pane) Status() agentstate.Status {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	return p.status
}

// Named takes the name that a tmux command has given the pane.
func (p *Pane) Named(name string) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	p.name = name
}

// Started says that the pane has a new process.
func (p *Pane) Started() {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	p.program = program{turns: p.turns + 1}
	p.updateLocked()
}

// Printed takes what a piece of output has changed.
func (p *Pane) Printed(reports []agentstate.Report, events screen.Events) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	if p.ended {
		return
	}
	for _, report := range reports {
		p.takeReportLocked(report)
	}
	if events.Bell && p.report.State == "" && time.Since(p.input.at) > agent.AfterInput {
		p.rangAt = time.Now()
		p.turns++
	}
	p.stirred.Notify()
	if len(reports) > 0 {
		p.lookInLocked(agent.Frame)
	} else if p.lookDue.IsZero() || time.Until(p.lookDue) > agent.BetweenLooks {
		p.lookInLocked(max(agent.Frame, agent.BetweenLooks-time.Since(p.sight.at)))
	}
}

func (p *Pane) takeReportLocked(report agentstate.Report) {
	before := p.report
	p.report = report
	p.rangAt = time.Time{}
	p.quit = ""
	if report.State != before.State {
		p.turns++
	}
	if report.State != before.State || report.State == agentstate.Blocked && report.Message != before.Message {
		p.reportedAt = time.Now()
		p.restoredAt = time.Time{}
		p.input.turnDue = time.Time{}
		p.news++
		if lead := p.set.leadLocked(p); lead != nil {
			lead.news++
			lead.lookInLocked(agent.Frame)
		}
	}
	p.updateLocked()
}

// Typed takes input on its way to the program. byPerson is set for that of a terminal, and not of a tmux
// command. isKey is set unless it is only what a terminal sends by itself.
func (p *Pane) Typed(keys []byte, byPerson, isKey bool) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	if byPerson && bytes.HasSuffix(keys, []byte("\x1b[O")) {
		p.input.attendedUntil = time.Time{} // the focus has left
	}
	if p.ended || byPerson && !isKey {
		return
	}
	p.input.at = time.Now()
	p.input.ownDraft = false
	p.quit = ""
	p.rangAt = time.Time{}
	if bytes.ContainsAny(keys, "\r123456789") {
		p.news++
	}
	caller := p.input.typist
	if byPerson {
		caller = wire.CallerKeyboard
		p.input.attendedUntil = time.Now().Add(agent.Attention)
		p.seen = p.told
	}
	if asker := p.set.askerLocked(p); asker.prompt != nil && !asker.prompt.isAnswered {
		asker.prompt.answered = Answered{Caller: caller, Decision: p.sight.dialog.DecisionOf(string(keys))}
	}
	p.updateLocked()
}

// TypedBy names the caller of the tmux command that is about to type into the pane.
func (p *Pane) TypedBy(caller string) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	p.input.typist = caller
}

// Exited takes the status with which the pane's process ended. A result that it reported stays, unless the status belies it.
func (p *Pane) Exited(exitStatus int, forMemory bool) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	last := agentstate.Status{State: p.report.State, Message: cmp.Or(p.report.Message, p.status.Message)}
	switch {
	case forMemory:
		last = agentstate.Status{State: agentstate.Error, Message: "killed for memory", Exited: true}
	case last.State == agentstate.Error, last.State == agentstate.Done && exitStatus == 0 && p.seen != p.told:
	case exitStatus == 0:
		last = agentstate.Status{State: agentstate.Done, Message: "exited", Exited: true}
	default:
		last = agentstate.Status{State: agentstate.Error, Message: fmt.Sprintf("exited with status %d", exitStatus), Exited: true}
	}
	isNews := last.State != p.status.State
	if last.Exited {
		isNews = time.Since(p.input.at) > agent.AfterInput
	}
	p.publishLocked(last, isNews, nil)
	p.endLocked()
}

// Closed says that the pane has closed.
func (p *Pane) Closed() {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	delete(p.set.panes, p.id)
	p.set.keepClosedLocked(p)
	p.endLocked()
}

func (p *Pane) endLocked() {
	p.ended = true
	p.prompt = nil
	p.set.failWaitersLocked(p, ErrEnded)
	p.stirred.Notify()
	if lead := p.set.leadLocked(p); lead != nil {
		if lead.departed == nil {
			lead.departed = map[string]bool{}
		}
		lead.departed[p.agentName()] = true
		lead.news++
		lead.lookInLocked(agent.Frame)
	}
}
