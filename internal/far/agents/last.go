package agents

import (
	"context"

	"tethermux/internal/far/conversation"
	"tethermux/internal/shared/fault"
)

// LastMessage returns the last thing that the agent said, from its transcript. It works on a pane that has closed too.
func (p *Pane) LastMessage(ctx context.Context) (string, error) {
	const hint = "without --last, `read` prints the screen"
	v, err := p.visit(ctx)
	if err != nil {
		return "", err
	}
	defer v.end()
	v.look(false)
	process := v.known().sight.claude.process
	if process == nil {
		return "", fault.New(hint, "the pane runs no Claude Code, and no other program's transcript is read")
	}
	path := process.Transcript()
	if path == "" {
		return "", fault.New(hint, "Claude Code has no transcript for the pane: it has had no prompt yet, or was told to keep none")
	}
	return conversation.LastMessage(path), nil
}
