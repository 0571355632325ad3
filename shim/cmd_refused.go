package shim

// refusedCommands are the parts of tmux's own interface. They are parsed as in tmux, so that they
// can stand in key bindings, hooks and source files, and fail only when they are run.
func refusedCommands() []command {
	const (
		modes    = "panes have no modes here; use the local multiplexer's, or capture-pane to read a pane"
		choosers = "there are no choosers; use the list commands, or the local multiplexer's own"
		overlays = "menus and other overlays belong to the local multiplexer"
		prompts  = "there is no command prompt; run the command itself"
		locks    = "the terminal is on the user's machine, and cannot be locked or suspended from here"
		access   = "only the user who owns the workspace can reach its socket"

		chooserFlags = "F:f:K:NO:rt:Z"
		chooserUsage = " [-F format] [-f filter] [-K key-format] [-O sort-order] [-t target-pane] [template]"
	)
	table := []command{
		{name: "choose-buffer", flags: chooserFlags, max: 1, blocksFrom: 1, usage: "[-NrZ]" + chooserUsage, note: choosers},
		{name: "choose-client", flags: chooserFlags, max: 1, blocksFrom: 1, usage: "[-NrZ]" + chooserUsage, note: choosers},
		{name: "choose-tree", flags: chooserFlags + "Gsw", max: 1, blocksFrom: 1, usage: "[-GNrswZ]" + chooserUsage, note: choosers},
		{name: "customize-mode", flags: "F:f:Nt:Z", usage: "[-NZ] [-F format] [-f filter] [-t target-pane]", note: choosers},
		{
			name: "find-window", alias: "findw", flags: "CiNrt:TZ", min: 1, max: 1, note: choosers,
			usage: "[-CiNrTZ] [-t target-pane] match-string",
		},

		{name: "clock-mode", flags: "t:", usage: "[-t target-pane]", note: modes},
		{name: "copy-mode", flags: "eHMqs:t:u", usage: "[-eHMuq] [-s src-pane] [-t target-pane]", note: modes},

		{
			name: "display-menu", alias: "menu", flags: "c:Ot:T:x:y:", min: 1, max: many, blocksFrom: 3, note: overlays,
			usage: "[-O] [-c target-client] [-t target-pane] [-T title] [-x position] [-y position] name key command ...",
		},
		{
			name: "display-panes", alias: "displayp", flags: "bd:Nt:", max: 1, blocksFrom: 1, note: overlays,
			usage: "[-bN] [-d duration] [-t target-client] [template]",
		},

		{
			name: "command-prompt", flags: "1bFI:ikNp:t:T:", max: 1, blocksFrom: 1, note: prompts,
			usage: "[-1bFkiN] [-I inputs] [-p prompts] [-t target-client] [-T type] [template]",
		},
		{
			name: "confirm-before", alias: "confirm", flags: "bp:t:", min: 1, max: 1, blocksFrom: 1, note: prompts,
			usage: "[-b] [-p prompt] [-t target-client] command",
		},
		{name: "clear-prompt-history", alias: "clearphist", flags: "T:", usage: "[-T type]", note: prompts},
		{name: "show-prompt-history", alias: "showphist", flags: "T:", usage: "[-T type]", note: prompts},

		{name: "lock-client", alias: "lockc", flags: "t:", usage: "[-t target-client]", note: locks},
		{name: "lock-server", alias: "lock", note: locks},
		{name: "lock-session", alias: "locks", flags: "t:", usage: "[-t target-session]", note: locks},
		{name: "suspend-client", alias: "suspendc", flags: "t:", usage: "[-t target-client]", note: locks},

		{name: "server-access", flags: "adlrw", max: 1, usage: "[-adlrw] [-t target-pane] [user]", note: access},
	}
	for i := range table {
		table[i].support = refused
		table[i].reads = true
		table[i].run = refuseCommand
	}
	return table
}

func refuseCommand(c *call) error {
	// copy-mode -q leaves any mode, and clients send it before typing. No pane is in one, so it has done its job.
	if c.cmd.name == "copy-mode" && c.has('q') {
		_, err := c.find(c.value('t'), paneTarget)
		return err
	}
	return c.refuse(c.cmd.note)
}
