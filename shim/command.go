package shim

import (
	"cmp"
	"slices"

	"tethermux/shim/internal/lang"
)

// many is the max of a command that takes any number of arguments.
const many = lang.Many

// support says how much of a tmux command we have.
type support uint8

const (
	supported support = iota
	// stored commands keep and list their settings, which have no effect here.
	stored
	// refused commands exit 1 with their note as the reason.
	refused
)

// command is one row of the table that drives dispatch, list-commands and docs/tmux.md.
type command struct {
	name, alias string
	// flags are as for getopt: a letter that takes a value is followed by a colon.
	flags    string
	min, max int
	usage    string
	// blocksFrom is the first argument, counted from 1, that may be { commands }.
	blocksFrom int
	// target and source say how -t and -s are resolved before run is called.
	target, source lookup
	// reads marks a command that needs no turn in the queue of changes.
	reads bool
	// yields marks a command that lets other calls pass while it waits for a verdict, unless it has a flag in keepsTurnWith.
	// holdsPane marks one that acts on its target's process; see hold.
	yields, holdsPane bool
	keepsTurnWith     string
	// onlyTypes marks a command that takes a turn, but changes nothing that is saved.
	onlyTypes bool
	// ownHook marks a command whose after- hook is not simply run for its target.
	ownHook bool

	support support
	// note is how the command differs from tmux's, or why it is refused.
	note string
	// run is called with the model locked. Its error is printed as it is.
	run func(*call) error
}

// commandTable returns every command of tmux 3.3a, by name.
func commandTable() []command {
	table := slices.Concat(
		serverCommands(), sessionCommands(), clientCommands(), windowCommands(), moveCommands(),
		spawnCommands(), paneCommands(), layoutCommands(), inputCommands(), outputCommands(),
		listCommands(), shellCommands(), popupCommands(),
		optionCommands(), environmentCommands(), bufferCommands(), bindingCommands(), refusedCommands(),
	)
	slices.SortFunc(table, func(a, b command) int { return cmp.Compare(sortKey(a.name), sortKey(b.name)) })
	return table
}

// sortKey is what a command is sorted by. tmux lists one out of order.
func sortKey(name string) string {
	if name == "display-popup" {
		return "display-p"
	}
	return name
}
