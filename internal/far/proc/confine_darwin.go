package proc

import (
	"context"
	"slices"
)

// wrap has bash set the limits and then become the program, since no other process can set them here.
func (cs *Children) wrap(p Program) Program {
	script := cs.Limits.Script()
	if script == "" {
		return p
	}
	p.Argv = slices.Concat([]string{"bash", "--posix", "-p", "-c", script + `exec -a "$0" "$@"`, p.Argv[0], p.Path}, p.Argv[1:])
	p.Path = "/bin/bash"
	return p
}

// confine has nothing to do: the child is running, and macOS has no order of kills to set.
func (cs *Children) confine(context.Context, *Child, Program, bool) {}

// scopes is for systemd.
type scopes struct{}
