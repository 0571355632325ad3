package connect

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"tethermux/internal/shared/asking"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// Answer is `tethermux-host answer`. With no prompt, it shows those that are open and, on a terminal, asks.
func Answer(name string, request wire.AnswerRequest) error {
	socket, err := dialDaemon(name)
	if err != nil {
		return err
	}
	conn := link.New(socket, link.Options{})
	defer conn.Close(0)
	go func() { _ = conn.Serve() }() // Its failure is that of the calls.
	ctx := context.Background()
	workspace := asking.Workspace{
		Describe: func() (wire.Status, error) { return wire.Describe.Call(ctx, conn, link.Empty{}) },
		Answer: func(a wire.AnswerRequest) error {
			_, err := wire.AnswerPrompt.Call(ctx, conn, a)
			if errors.Is(err, link.Lost) {
				return errors.New("the workspace ended or was restarted, and the answer may have been given")
			}
			return err
		},
	}
	if request.Prompt != "" {
		request.Choice = asking.Choice(request.Choice)
		return workspace.Answer(request)
	}
	var in io.Reader
	if term.IsTerminal(0) && term.IsTerminal(1) {
		in = os.Stdin
	}
	return workspace.Run(in, os.Stdout, os.Stderr)
}
