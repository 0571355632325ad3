//go:build unix

// Command tethermux-host is the far binary. Under the name tmux it is the shim.
package main

import (
	"os"

	"tethermux/internal/far/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
