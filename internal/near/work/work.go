// Package work brings a team's work back: files, what is not committed, and commits. Each runs a
// program on the host, and trusts nothing that it prints.
package work

import (
	"cmp"
	"context"
	"io"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/client"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// The methods under which these commands are on record.
const (
	MethodExec  relay.Method = "desk.exec"
	MethodGet   relay.Method = "desk.get"
	MethodDiff  relay.Method = "desk.diff"
	MethodFetch relay.Method = "desk.fetch"
)

// Command is a program to run on the host.
type Command struct {
	// Pane is the user's word for the pane in whose folder it runs. Empty is the lead.
	Pane string
	Argv []string
	// Stdin may be nil, for none.
	Stdin  io.Reader
	Stderr io.Writer
	// Method and Words are what the audit log says of it.
	Method relay.Method
	Words  []string
}

// Process is a program that runs on the host. Reading gives its standard output, and io.EOF only if that is whole.
type Process interface {
	io.Reader
	// Wait skips the rest of the output. It returns an error if the exit status is not known.
	Wait() (status int, err error)
	// Steer passes on a signal or a closed pipe, and waits until the host has it.
	Steer(wire.ExecSteering) error
}

// Start puts a command on record and starts it. The program is hung up on when ctx ends.
type Start func(ctx context.Context, command Command) (Process, error)

// On returns the Start for a workspace.
func On(w client.Workspace) Start {
	return func(ctx context.Context, command Command) (Process, error) {
		pane := cmp.Or(command.Pane, wire.LeadName)
		record := audit.Record{Method: command.Method, Argv: command.Words, Detail: "in the folder of " + pane}
		process, err := w.Exec(ctx, pane, command.Argv, client.Streams{Stdin: command.Stdin, Stderr: command.Stderr}, record)
		if err != nil {
			return nil, err
		}
		return process, nil
	}
}
