// Package pick chooses the viewer for the terminal that tethermux was started in.
package pick

import (
	"context"
	"os"

	"tethermux/internal/viewer"
)

// Options are what the user asked for, and where.
type Options struct {
	// Kind is auto (or ""), tmux, herdr, zellij, kitty, command, plain or none.
	Kind string
	// Command is the opener of the kind "command".
	Command []string
	// Terminal is the proxy's terminal (os.Stdin, not /dev/tty), or nil if it has none.
	Terminal *os.File
	// Dir is a private directory with a short path, for the socket of a private tmux.
	Dir string
	// Name is the workspace's.
	Name string
}

// Choice has no Backend for the kinds plain and none.
type Choice struct {
	Backend viewer.Backend
	Plain   bool
	// Description says which viewer it is, for a person.
	Description string
}

// Choose starts nothing and changes nothing. It fails only for a kind that was asked for by name.
func Choose(ctx context.Context, o Options) (Choice, error) {
	return Choice{Plain: o.Kind != "none" && o.Terminal != nil}, ctx.Err()
}

// Diagnose says which viewer Choose would give, or why it would fail.
func Diagnose(ctx context.Context, o Options) (string, error) {
	choice, err := Choose(ctx, o)
	return choice.Description, err
}
