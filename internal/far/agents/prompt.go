package agents

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/screen"
)

// prompt is something that a pane asks.
type prompt struct {
	// shown is what the user is told. It gets another id if what it says turns out to be wrong.
	shown *agentstate.Prompt
	// request is the first id that it had.
	request string
	// turns and reported are the pane's as it asked.
	turns    uint64
	reported string
	// dialog is whole once it has been seen.
	dialog agent.Dialog
	// answered is the last input that may have answered it. isAnswered is set once Answer has pressed its last key.
	answered   Answered
	isAnswered bool
}

// askerLocked returns the pane whose prompt is the dialog that p shows. That is p itself unless it is a teammate's.
func (s *Set) askerLocked(p *Pane) *Pane {
	d := p.sight.dialog
	if !d.Whole {
		return p
	}
	mates := s.teammatesLocked(p)
	at := slices.IndexFunc(mates, func(mate *Pane) bool { return d.Asker != "" && d.Asker == mate.agentName() })
	// A teammate's question names nobody.
	if d.Tool == agent.QuestionTool && p.mayRelay() {
		mates = slices.DeleteFunc(mates, func(mate *Pane) bool { return mate.requestedTool() != agent.QuestionTool })
		slices.SortStableFunc(mates, func(a, b *Pane) int { return a.reportedAt.Compare(b.reportedAt) })
		at = min(0, len(mates)-1)
	}
	if at < 0 {
		return p
	}
	return mates[at]
}

// profile returns the agent that the last look found, or else the one that the report or this title tells of, or nil.
func (p *Pane) profile(title string) *agent.Profile {
	return cmp.Or(p.sight.profile, agent.BySigns(p.report.App, title))
}

func (p *Pane) agentName() string {
	if process := p.sight.claude.process; process != nil {
		return process.Name
	}
	return p.name
}

// requestedTool returns the tool that a blocked Claude Code names in its report.
func (p *Pane) requestedTool() string {
	tool, _ := agent.ClaudeRequest(p.report.Message)
	if p.report.State != agentstate.Blocked {
		return ""
	}
	return tool
}

// takesKeysAt returns the time before which the dialog that the pane shows would drop a key.
func (p *Pane) takesKeysAt() time.Time {
	profile := p.profile("")
	if profile == nil {
		return time.Time{}
	}
	opened := p.reportedAt
	if p.sight.dialog.Whole && p.sight.dialogSince.Sub(opened) > agent.Reaction {
		opened = p.sight.dialogSince
	}
	return opened.Add(profile.DeafFor)
}

// blockedLocked is the status of a pane that waits for an answer. A prompt is told once its request
// has been read and its dialog takes keys, so whoever hears of it can answer it.
func (s *Set) blockedLocked(p *Pane) conclusion {
	pendingUntil := func(due time.Time) conclusion {
		p.lookInLocked(max(time.Until(due), agent.Frame))
		return conclusion{isPending: true}
	}
	shownIn := p
	if lead := s.leadLocked(p); lead != nil && !p.sight.dialog.Whole {
		shownIn = lead
	}
	open := p.prompt
	if open != nil && open.turns != p.turns {
		open = nil
	}
	isRead := shownIn.sight.dialog.Whole && !shownIn.sight.dialogAt.Before(p.reportedAt)
	asker := s.askerLocked(shownIn)
	isAgent := p.profile("") != nil
	// A dialog whose teammate no longer asks is left over, and only the lead can be told to close it.
	isLeftOver := shownIn == p && asker.report.State != agentstate.Blocked && time.Since(asker.reportedAt) > agent.TeamMail

	switch {
	case isRead && (asker == p || isLeftOver):
		if open == nil && time.Now().Before(shownIn.takesKeysAt()) {
			return pendingUntil(shownIn.takesKeysAt())
		}
		open = s.promptForLocked(p, open, shownIn)
	case shownIn == p && isRead:
		return relaying(asker, pendingUntil)
	case open != nil && (open.dialog.Whole || open.reported == p.report.Message):
		if open.shown.Pane != shownIn.id && !open.dialog.Whole {
			open.shown = open.shown.Rewrite(strings.Clone)
			open.shown.Pane = shownIn.id
		}
	case isAgent && p.sight.at.Before(p.reportedAt), shownIn == p && time.Now().Before(p.takesKeysAt()):
		return pendingUntil(p.takesKeysAt())
	default:
		if mate := s.blockedTeammateLocked(p); mate != nil && p.mayRelay() {
			return relaying(mate, pendingUntil)
		}
		// A teammate and its lead tell of one prompt about a second apart. It is queued if another is showing.
		patience := agent.TeamMail
		if isRead {
			patience = agent.TranscriptLag
		} else if p.teamName() != "" {
			patience += agent.Redraw
		}
		if due := p.reportedAt.Add(patience); (p.teamName() != "" || p.mayRelay()) && time.Now().Before(due) {
			return pendingUntil(due)
		}
		open = s.unseenPromptLocked(p, shownIn)
	}
	next := in(agentstate.Blocked, describe(p, open))
	next.Kind = cmp.Or(open.dialog.Kind, p.report.Kind)
	if p.report.State == "" {
		next.Kind = cmp.Or(next.Kind, agentstate.Permission)
	}
	next.prompt = open
	return next
}

func (s *Set) blockedTeammateLocked(lead *Pane) *Pane {
	for _, mate := range s.teammatesLocked(lead) {
		if mate.report.State == agentstate.Blocked {
			return mate
		}
	}
	return nil
}

// relaying is the status of a lead that shows a teammate's prompt.
func relaying(mate *Pane, pendingUntil func(time.Time) conclusion) conclusion {
	if mate.prompt == nil {
		return pendingUntil(time.Now().Add(agent.BetweenLooks))
	}
	next := in(agentstate.Blocked, "shows the prompt of "+cmp.Or(mate.name, mate.id.String()))
	next.Kind = mate.status.Kind
	next.Relayed = true
	return next
}

// promptForLocked returns the prompt for the dialog that shownIn shows. It is the open one if that asks the same.
func (s *Set) promptForLocked(p *Pane, open *prompt, shownIn *Pane) *prompt {
	d := shownIn.sight.dialog
	if shownIn != p {
		d.Place = 0 // a teammate's dialog comes back in another place after one of the lead's own
	}
	// The options change with the permission mode, and their numbers then mean something else.
	isSame := open != nil && open.dialog.Same(d)
	if isSame && (open.isAnswered || d.SameOptions(open.dialog) || d.HasOpenField(open.dialog)) || open != nil && open.isAnswered && d.IsReview {
		return open
	}
	shown := &agentstate.Prompt{
		Tool: d.Tool, Input: d.Input, Choices: d.Labels(), Pane: shownIn.id,
		Detail: fault.Cut(strings.Join(d.Detail, "\n"), agentstate.MaxInput),
	}
	next := &prompt{shown: shown, turns: p.turns, reported: p.report.Message, dialog: d}
	wasUnseen := open != nil && !open.dialog.Whole
	if wasUnseen && (open.shown.Input == "" || d.Shows(open.shown.Tool, open.shown.Input)) {
		shown.ID = open.shown.ID
	} else {
		shown.ID = s.newPromptIDLocked()
	}
	next.request = shown.ID
	if wasUnseen || isSame {
		next.request = open.request
	}
	// The transcript has a file's whole path, and a command's tabs.
	for _, call := range p.sight.claude.turn.Waiting {
		if input, _ := call.ToolInput(); d.Shows(call.Name, input) && (d.Tool != "Bash" || d.Wrapped || slices.Equal(strings.Fields(input), strings.Fields(d.Input))) {
			shown.Input = input
		}
	}
	return next
}

// unseenPromptLocked returns a prompt for a request whose dialog is queued, hidden or not recognised.
func (s *Set) unseenPromptLocked(p, shownIn *Pane) *prompt {
	shown := &agentstate.Prompt{ID: s.newPromptIDLocked(), Tool: p.requestedTool(), Choices: []string{}, Pane: shownIn.id}
	_, about := agent.ClaudeRequest(p.report.Message)
	for _, call := range slices.Backward(p.sight.claude.turn.Waiting) {
		input, description := call.ToolInput()
		if call.Name == shown.Tool && (shown.Input == "" || about == description || about == input) && len(input) <= agentstate.MaxInput {
			shown.Input = input
		}
	}
	return &prompt{shown: shown, request: shown.ID, turns: p.turns, reported: p.report.Message}
}

// describe words a prompt briefly.
func describe(p *Pane, open *prompt) string {
	tool, input := open.shown.Tool, firstWords(open.shown.Input)
	switch {
	case open.shown.Input == "" && p.teamName() != "":
		// The report has only the teammate's own description, which may say anything.
		return strings.TrimSpace("approve "+tool) + ", for a request that could not be read"
	case open.shown.Input == "":
		return p.report.Message
	case tool == "":
		return input
	case tool == agent.QuestionTool:
		return "answer: " + input
	}
	return "approve " + tool + ": " + input
}

// ShowsPermissionPrompt reports whether a key might now allow a tool's call.
func (p *Pane) ShowsPermissionPrompt() (shows bool) {
	p.terminal.Inspect(func(s *screen.Screen) {
		p.set.mu.Lock()
		defer p.set.mu.Unlock()
		profile := p.profile(s.Title())
		shows = p.report.Kind == agentstate.Permission || p.status.Kind == agentstate.Permission && p.report.State == ""
		if profile == nil || p.ended || p.sight.isBehind || s.Title() == p.sight.deadTitle && p.sight.profile == nil {
			return
		}
		// The screen outweighs a report, which anything in the pane can print.
		d, found := profile.Dialog(Capture(s))
		if !d.Whole && found && p.sight.dialog.Whole {
			d = p.sight.dialog
		}
		if d.Whole {
			shows = d.Kind == agentstate.Permission
		} else if found && p.report.Kind != agentstate.Question {
			shows = true
		}
	})
	return shows
}
