// Package proxy is the near side of a workspace. It keeps a link to the host's daemon, decides and
// records what the daemon asks for, and shows its panes on this machine.
package proxy

import (
	near "tethermux/internal/near/proxy"
)

// Options are what the tethermux command has worked out from its arguments. Only that command can fill them.
type Options = near.Options

// Run attaches to a workspace, starting it if o says so, until it ends or the user leaves.
// It returns the status that the process should exit with.
func Run(o Options) (int, error) { return near.Run(o) }
