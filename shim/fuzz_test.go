package shim

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var awkwardWords = []string{
	"", "0", "1", "3", "-1", "+", "-", "50%", "200%", "99999999999", "%0", "%1", "%2", "%99", "@1", "$1", ":", ".", ":1", ":1.0", ":+", ":9",
	"main", "other", "other:", "=", "~", "!", "{last}", "{top}", ".{left-of}", "tiled", "main-v", "#{P:#D}", "@x", "x", "\xff", "killp",
	"pane-border-status", "top", "remain-on-exit", "renumber-windows", "base-index", "window-layout-changed", "after-split-window",
}

// anyCommand returns a command with random flags and arguments. None touches a file or waits.
func anyCommand(r *rand.Rand, table []command) []string {
	c := table[r.IntN(len(table))]
	if c.support == refused || slices.Contains([]string{"save-buffer", "load-buffer", "source-file", "wait-for", "run-shell", "display-popup", "kill-server"}, c.name) {
		return []string{"splitw", "-h"}
	}
	word := func() string { return awkwardWords[r.IntN(len(awkwardWords))] }
	argv := []string{c.name}
	for i, letter := range c.flags {
		if letter != ':' && (r.IntN(6) == 0 || letter == 't' && r.IntN(2) == 0) {
			argv = append(argv, "-"+string(letter))
			if strings.HasPrefix(c.flags[i+1:], ":") {
				argv = append(argv, word())
			}
		}
	}
	argv = append(argv, "--")
	for n := 0; n < c.min || n != c.max && r.IntN(2) == 0; n++ {
		argv = append(argv, word())
	}
	return argv
}

// FuzzCommands looks for a panic, or a model that has lost track of a pane, after any commands at all.
func FuzzCommands(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		h, r := populated(t), rand.New(rand.NewPCG(seed, 0))
		for range 200 {
			argv := anyCommand(r, h.commands)
			if r.IntN(4) == 0 {
				argv = slices.Concat(argv, []string{";"}, anyCommand(r, h.commands))
			}
			h.try(argv...)
			h.background.Wait()
			require.Empty(t, h.panics, "%q", argv)
			panes := h.model.Panes()
			require.Len(t, h.Server.terminals, len(panes), "%q", argv)
			for _, pane := range panes {
				require.True(t, slices.Contains(pane.Window.Panes, pane), "%q", argv)
				require.True(t, pane.Window.LatestWinlink().Session.Current.Alive(), "%q", argv)
			}
			h.Changes(false)
		}
	})
}
