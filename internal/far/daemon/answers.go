package daemon

import (
	"context"
	"errors"
	"os"

	"tethermux/internal/far/agents"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// This file is about who may answer an agent's prompt: the user's command, on either machine, and no pane.

// answer serves `tethermux answer`. It goes on record as text that the user has typed into the dialog's pane.
func (c commands) answer(s *link.Stream, r wire.AnswerRequest) (none link.Empty, err error) {
	defer c.daemon.typing.begin()()
	d := c.daemon
	d.calls.add(s)
	shownIn, err := d.panes.Agents.ShownIn(r.Prompt)
	if err != nil {
		return none, err
	}
	origin := shimapi.Origin{Caller: relay.NoSurface, User: user{stream: s, receipt: r.Receipt, knowsText: true}}
	grant, err := d.admitter.Admit(origin, relay.NewRequest("", d.workspace, shownIn, relay.SendText{Text: r.Typed()}))
	if err != nil {
		return none, err
	}
	err = c.answerAs(s.Context(), wire.CallerUser, r)
	grant.Done(err)
	return none, err
}

func (c commands) answerAs(ctx context.Context, caller string, r wire.AnswerRequest) error {
	return c.daemon.panes.Agents.Answer(ctx, agents.Answer{Prompt: r.Prompt, Choice: r.Choice, Text: r.Text, Caller: caller})
}

// answer serves `tethermux-host answer`.
func (c client) answer(s *link.Stream, r wire.AnswerRequest) (none link.Empty, err error) {
	c.daemon.calls.add(s)
	from, err := c.origin([]string{"answer"})
	if err != nil {
		return none, err
	}
	if from.Caller != relay.NoSurface || c.hasLeftPane() {
		denial := &relay.Error{Code: relay.CodeMethodDenied, Message: "denied: a program that runs under a pane cannot answer for the user"}
		shimHost{c.daemon}.Record(shimapi.Origin{Caller: from.Caller, Argv: []string{"answer", r.Prompt}}, wire.Entry{What: wire.Decided, Denial: denial})
		return none, errors.New(denial.Message)
	}
	return none, commands{c.daemon}.answerAs(s.Context(), wire.CallerHost, r)
}

// hasLeftPane reports whether the caller, or a process above it, was started in a pane and has left its session, as with setsid.
func (c client) hasLeftPane() bool {
	for pid := range procinfo.Ancestors(c.pid) {
		if pid == os.Getppid() {
			break
		}
		if procinfo.Getenv(pid, "TMUX_PANE") != "" && procinfo.Getenv(pid, "TETHERMUX_WORKSPACE_ID") == string(c.daemon.workspace) {
			return true
		}
	}
	return false
}

// panePrompts implements admit.Prompts.
type panePrompts struct{ daemon *Daemon }

func (p panePrompts) ShowsPermissionPrompt(id relay.SurfaceID) bool {
	agent := p.daemon.panes.Agents.Get(id)
	return agent != nil && agent.ShowsPermissionPrompt()
}

func (p panePrompts) TypedBy(id relay.SurfaceID, caller string) {
	if agent := p.daemon.panes.Agents.Get(id); agent != nil {
		agent.TypedBy(caller)
	}
}
