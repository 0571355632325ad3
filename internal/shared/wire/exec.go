package wire

import "tethermux/internal/shared/link"

var (
	// Exec runs a program on pipes, and replies with its status. It is one of the user's commands.
	Exec = link.Method[ExecRequest, ExitCode]{Name: "exec", Class: link.Bulk, Limit: maxValue}
	// SteerExec is a call of its own, since input that the program does not read would hold up an event of Exec.
	SteerExec = link.Method[ExecSteering, link.Empty]{Name: "steer-exec", Class: link.Command}
)

// ExecRequest is a program to run in a pane's folder.
type ExecRequest struct {
	// ID is random, and names the program in an ExecSteering.
	ID   string `json:"id"`
	Pane string `json:"pane"`
	// Argv is bytes, since a file's name need not be UTF-8.
	Argv [][]byte `json:"argv"`
	// Stdin is set if the caller's bytes follow. Otherwise the program reads nothing.
	Stdin bool `json:"stdin,omitempty"`
}

// ExecSteering passes on something that has happened to the caller of Exec.
type ExecSteering struct {
	ID string `json:"id"`
	// Signal is a name such as SIGINT, since the numbers differ between systems.
	Signal string `json:"signal,omitempty"`
	// StdoutClosed and StderrClosed say that the reader of an output has left.
	StdoutClosed bool `json:"stdout_closed,omitempty"`
	StderrClosed bool `json:"stderr_closed,omitempty"`
}
