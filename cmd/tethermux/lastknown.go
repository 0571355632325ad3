//go:build unix

package main

import (
	"tethermux/internal/near/collect"
	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
)

// lastKnown returns the options for a command that gives the host no rules, and so must work whatever the config is like.
// Without a usable one it has the policy that the daemon was last given.
func lastKnown(folder state.Folder, w state.Workspace) collect.Options {
	settings, err := w.LoadConfig()
	if err != nil {
		ttyConsole{}.Notice("going on without the configuration: " + err.Error())
		settings = config.Fallback(w.Policies.Given)
	}
	return collect.Options{Folder: folder, Target: w.Target, Settings: settings, Console: ttyConsole{}}
}
