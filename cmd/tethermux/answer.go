//go:build unix

package main

import (
	"context"
	"io"
	"os"

	"tethermux/internal/near/board"
	"tethermux/internal/near/client"
	"tethermux/internal/shared/asking"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

type answerCmd struct {
	Name   string `arg:"" help:"The workspace."`
	Prompt string `arg:"" optional:"" help:"The prompt's id. Without one, each open prompt is shown and, on a terminal, asked."`
	Choice string `arg:"" optional:"" help:"yes, no or an option's number. 1,3 ticks several."`
	Text   string `arg:"" optional:"" help:"A reason, or your own answer to a question. One that starts with a dash goes after --."`
}

func (answerCmd) Help() string {
	return "The status is 0 once the agent has taken the answer. If the prompt has gone, or another is in front, it is 1 and no key is pressed."
}

func (cmd answerCmd) Run(c *call) error {
	switch {
	case cmd.Prompt != "" && cmd.Choice == "":
		c.status = statusUsage
		return fault.New(fault.Command("answer", cmd.Name)+" shows each open prompt with its id", "answer takes a prompt's id and then a choice")
	case len(c.words) > 1 || len(c.words) == 1 && (cmd.Text != "" || cmd.Choice == ""):
		c.status = statusUsage
		return fault.New("put it in quotes, after the choice", "answer takes one text")
	case len(c.words) == 1:
		cmd.Text = c.words[0]
	}
	return drive(c, cmd.Name, 0, func(ctx context.Context, w client.Workspace) error {
		if cmd.Prompt != "" {
			return w.Answer(ctx, wire.AnswerRequest{Prompt: cmd.Prompt, Choice: asking.Choice(cmd.Choice), Text: cmd.Text})
		}
		var in io.Reader
		if isTerminal(os.Stdin) && isTerminal(os.Stdout) {
			in = os.Stdin
		}
		return asking.Workspace{
			Describe: func() (wire.Status, error) { return client.Call(ctx, w, wire.Describe, link.Empty{}, client.Streams{}) },
			Answer:   func(a wire.AnswerRequest) error { return w.Answer(ctx, a) },
		}.Run(in, os.Stdout, os.Stderr)
	})
}

// answerFromBoard never prompts for a login, since the board has the terminal.
func answerFromBoard(ctx context.Context, a board.Answer) error {
	w, err := client.Named(a.Workspace, nil)
	if err != nil {
		return err
	}
	return w.Answer(ctx, wire.AnswerRequest{Prompt: a.Prompt, Choice: a.Choice, Text: a.Text})
}
