package shim

import (
	"crypto/sha256"
	goflag "flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/test/testrig"
	"tethermux/shim/internal/workspace"
)

var seeds = goflag.Int("seeds", 40, "how many random sequences of each kind to compare with tmux")

// dump prints all that a sequence can change.
const dump = `lsp -a -f '#{m:t*,#S}' -F '#S:#I.#P #{window_id} #D #{pane_width}x#{pane_height}+#{pane_left}+#{pane_top} ` +
	`#{pane_active}#{pane_last} #F #{session_stack} #{window_layout}' ; display -p ===`

// chooser makes commands that mostly fit the model as it stands.
type chooser struct {
	*rand.Rand
	model *workspace.Model
}

func (c chooser) one(words ...string) string { return words[c.IntN(len(words))] }

func (c chooser) panes() []*workspace.Pane { return c.model.Panes()[1:] }

func (c chooser) pane() string { return c.panes()[c.IntN(len(c.panes()))].ID.String() }

func (c chooser) session() string {
	sessions := c.model.Sessions()[1:]
	return sessions[c.IntN(len(sessions))].Name
}

func (c chooser) window() string {
	winlinks := c.model.SessionNamed(c.session()).Winlinks
	winlink := winlinks[c.IntN(len(winlinks))]
	return fmt.Sprint(winlink.Session.Name, ":", winlink.Index)
}

func (c chooser) slot() string { return c.session() + ":" + c.one("", "0", "1", "2", "3", "+", "-1") }

func (c chooser) size() string { return fmt.Sprint(5+c.IntN(60), c.one("", "%")) }

func (c chooser) split() string {
	return c.one("-h", "-v") + c.one("", "", "b") + c.one("", "d") + c.one("", "", "", "f") + c.one("", "", " -l "+c.size())
}

func (c chooser) layoutCommand() string {
	t := " -t " + c.pane() + " "
	if len(c.panes()) > 7 {
		return "killp" + t
	}
	return c.one(
		"splitw"+t+c.split()+" cat", "splitw"+t+c.split()+" cat", "splitw"+t+c.split()+" cat", "splitw"+t+c.split()+" cat",
		"killp"+t,
		"resizep"+t+c.one("-x ", "-y ")+c.size(),
		"resizep"+t+c.one("-L ", "-R ", "-U ", "-D ")+fmt.Sprint(1+c.IntN(20)),
		"resizep -Z"+t,
		"selectl"+t+c.one("tiled", "even-h", "even-v", "main-h", "main-v", "-E", "-n", "-p", "-o", ""),
		"selectp"+t+c.one("", "-L", "-R", "-U", "-D", "-l", "-Z"),
		"swapp"+t+c.one("", "-d ")+c.one("-U", "-D", "-s "+c.pane()),
		"rotatew"+t+c.one("-U", "-D"),
		fmt.Sprint("resizew", t, "-x ", 150+c.IntN(100), " -y ", 70+c.IntN(50)),
		"setw"+t+c.one("pane-border-status "+c.one("top", "bottom", "off"), "main-pane-width "+c.size(), "other-pane-height "+c.size()),
	)
}

func (c chooser) windowCommand() string {
	d := c.one(" ", " -d ")
	place := c.one("", "", "-a ", "-b ", "-k ") + "-t " + c.slot()
	return c.one(
		"neww"+d+place+" cat", "neww"+d+place+" cat",
		"splitw"+d+"-t "+c.pane()+" cat", "splitw -h"+d+"-t "+c.pane()+" cat",
		"new -d -x 200 -y 100 -s t"+c.one("1", "2")+" cat",
		"killw -t "+c.window(),
		"killp -t "+c.pane(),
		"selectw -t "+c.window(),
		c.one("next", "prev", "last")+" -t "+c.session(),
		"movew"+d+"-s "+c.window()+" "+place,
		"movew -r -t "+c.session(),
		"swapw"+d+"-s "+c.window()+" -t "+c.window(),
		"breakp"+d+"-s "+c.pane()+c.one(" ", " -a ")+"-t "+c.slot(),
		"joinp -s "+c.pane()+" -t "+c.pane()+" "+c.split(),
		"swapp"+d+"-s "+c.pane()+" -t "+c.pane(),
	)
}

// play runs a random sequence on the shim. It stops short of a step in which tmux would find no
// room for a pane or lose the last session, and returns each step's command and the state after it.
func play(t *testing.T, seed int, next func(chooser) string) (commands, states []string) {
	h := newHost(t)
	c := chooser{rand.New(rand.NewPCG(uint64(seed), 0)), h.model}
	for line := "new -d -s t -x 200 -y 100 cat"; len(commands) < 60; line = next(c) {
		if seed%2 == 1 { // a daemon may be replaced between any two calls
			h.restart()
			c.model = h.model
		}
		out, _, _ := h.invoke(t.Context(), shimapi.Invocation{Argv: []string{"source", "-"}, Stdin: strings.NewReader(line + "\n" + dump)})
		if len(c.panes()) == 0 || slices.ContainsFunc(c.panes(), tooSmall) {
			break
		}
		commands = append(commands, line)
		states = append(states, out)
		if strings.HasPrefix(line, "kill") && len(c.panes()) == 1 {
			break
		}
	}
	require.NotEmpty(t, commands)
	return commands, states
}

// tooSmall is also true of a pane of a few cells, around which tmux can corrupt its own layout.
func tooSmall(p *workspace.Pane) bool {
	return min(p.Cols, p.Rows) < 2 || strings.Count(p.Window.Layout(), "x")-strings.Count(p.Window.Layout(), "[")-
		strings.Count(p.Window.Layout(), "{") < len(p.Window.Panes)
}

func playOnTmux(t *testing.T, commands []string) []string {
	socket := filepath.Join(testrig.ShortDir(t), "s")
	tmux := exec.Command(realTmux(), "-u", "-f", "/dev/null", "-S", socket, "new", "-d", "-s", "main", "cat", ";", "source", "-")
	script := strings.Join(commands, "\n"+dump+"\n") + "\n" + dump + "\n"
	tmux.Stdin = strings.NewReader(script)
	tmux.Env = []string{"PATH=/usr/bin:/bin", "SHELL=/bin/sh"}
	out, _ := tmux.Output() // some commands are meant to fail
	require.NoError(t, exec.Command(realTmux(), "-S", socket, "kill-server").Run(), strings.Join(commands, "\n"))
	return strings.SplitAfter(string(out), "===\n")
}

func TestRandomSequencesMatchTmux(t *testing.T) {
	for kind, next := range map[string]func(chooser) string{"layouts": chooser.layoutCommand, "windows": chooser.windowCommand} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			var digests strings.Builder
			for seed := range *seeds {
				commands, states := play(t, seed, next)
				fmt.Fprintf(&digests, "%d %d %.8x\n", seed, len(commands), sha256.Sum256([]byte(strings.Join(states, ""))))
				if realTmux() == "" {
					continue
				}
				for i, want := range playOnTmux(t, commands)[:len(commands)] {
					if want != states[i] {
						t.Errorf("seed %d, step %d: %s\nbefore:\n%stmux:\n%sshim:\n%s", seed, i, commands[i], states[max(i-1, 0)], want, states[i])
						break
					}
				}
			}
			if name := "random-" + kind + ".txt"; *record && !t.Failed() {
				store(t, name, digests.String())
			} else if realTmux() == "" {
				require.Equal(t, load(t, name), digests.String())
			}
		})
	}
}
