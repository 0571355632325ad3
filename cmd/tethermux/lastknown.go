//go:build unix

package main

import (
	"fmt"
	"os"

	"github.com/rs/zerolog"

	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/relay/proxy"
)

// lastKnown returns the options for a command that gives the host no rules, and so must work whatever the config is like.
// Without a usable one it has the policy that the daemon was last given.
func lastKnown(folder state.Folder, w state.Workspace) proxy.Options {
	o, err := nearFlags{Config: w.Config}.options(folder, w.Target)
	if err == nil {
		return o
	}
	fmt.Fprintln(os.Stderr, "tethermux: going on without the configuration:", fault.Text(err.Error()))
	o = proxy.Options{Folder: folder, Target: w.Target, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Debug: zerolog.Nop()}
	o.Settings = config.Fallback(w.Policies.Given)
	return o
}
