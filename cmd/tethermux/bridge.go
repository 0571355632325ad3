//go:build unix

package main

import (
	"flag"
	"os"
	"syscall"

	"tethermux/internal/near/bridge"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// runBridge shows one far pane on this terminal. A viewer runs it in each local pane, so it does
// without the parser of the other commands, which would double its memory.
func runBridge(args []string) int {
	// Each processor has caches of its own from the first allocation on, which is a fifth of a bridge's memory or more.
	if program, err := os.Executable(); err == nil && os.Getenv("GOMAXPROCS") == "" {
		_ = os.Setenv("GOMAXPROCS", "1")
		_ = syscall.Exec(program, os.Args, os.Environ()) // If that fails, this process will do.
	}
	flags := flag.NewFlagSet("ssh-pty-attach", flag.ExitOnError)
	socket := flags.String("socket", "", "the socket of the tethermux that is attached")
	workspace := flags.String("workspace", "", "the workspace's id")
	surface := flags.String("surface", "", "the pane")
	flags.String("session-id", "", "the run that was granted; a later run of the pane is shown in its place")
	_ = flags.Parse(args) // It exits on an error.
	id, err := relay.ParseSurfaceID(*surface)
	if err != nil || *socket == "" || *workspace == "" || flags.NArg() > 0 {
		flags.Usage()
		return statusUsage
	}
	checkIn := wire.CheckIn{Workspace: relay.WorkspaceID(*workspace), Surface: id, Env: map[string]string{}}
	for _, name := range viewer.PaneVariables {
		checkIn.Env[name] = os.Getenv(name)
	}
	status, err := bridge.Attach(*socket, checkIn)
	if err != nil {
		report(err)
		return max(status, 1)
	}
	return status
}
