//go:build viewers

package conformance

import (
	"path/filepath"
	"strings"
	"testing"

	"tethermux/internal/shared/fault"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// userInterface is a viewer as its user has it.
type userInterface interface {
	// visit goes to the pane that shows text, and reports whether there is one.
	visit(text string) bool
	// enter types a line into the pane visited last, and leave closes that pane.
	enter(line string)
	leave()
	count() int
	titles() string
}

var viewers = []struct {
	name string
	// start runs r.launch in a new terminal.
	start func(r *rig) userInterface
	// closable viewers let the user close one pane.
	closable bool
}{
	{"tmux", startTmux, true},
	{"private", startPrivate, true},
	{"zellij", startZellij, true},
	{"kitty", startKitty, true},
	{"wezterm", startWezTerm, true},
	{"herdr", startHerdr, true},
	{"command", startCommand, true},
	{"plain", startPlain, false},
}

// echo is a far program that says who it is and repeats what it is told.
func echo(name string) string {
	return "echo " + name + " is up; while read -r line; do echo " + name + " got $line; done"
}

func TestConformance(t *testing.T) {
	for _, v := range viewers {
		t.Run(v.name, func(t *testing.T) {
			r := newRig(t)
			d := v.start(r)
			r.awaitLead()
			see := func(text string) { t.Helper(); r.until("a pane shows "+text, func() bool { return d.visit(text) }) }
			count := func(n int, why string) { t.Helper(); r.until(why, func() bool { return d.count() == n }) }
			talk := func(name, line string) {
				t.Helper()
				see(name + " is up")
				d.enter(line)
				see(name + " got " + line)
			}

			t.Log("open and type")
			one := r.far("split-window", "-d", "-h", "-P", "-F", "#{pane_id}", echo("one"))
			talk("one", "hello")
			two := r.far("split-window", "-d", "-t", one, "-P", "-F", "#{pane_id}", echo("two"))
			talk("two", "hi")
			talk("lead", "morning")
			count(3, "each far pane has one pane")
			assert.NotContains(t, r.far("capture-pane", "-p", "-t", one), "got hi")

			t.Log("respawn")
			r.far("respawn-pane", "-k", "-t", one, echo("again"))
			talk("again", "back")
			count(3, "a respawn keeps the pane")

			t.Log("hostile titles")
			ran := filepath.Join(r.dir, "ran")
			touch := "touch " + ran
			for _, title := range []string{"#(" + touch + ")", "$(" + touch + ")`" + touch + "`", `"; run-shell '` + touch + `';`, "--help", "{bridge}\\"} {
				r.far("select-pane", "-t", two, "-T", strings.NewReplacer("#", "##", "';", `'\;`).Replace(title))
				r.until("the title shows as "+title, func() bool { return strings.Contains(fault.Label(d.titles()), fault.Label(title)) })
			}
			// A program can also set its own, and can try to end it early with a command for the terminal.
			r.far("respawn-pane", "-k", "-t", two, `printf '\033]2;#(`+touch+`)\033P@kitty-cmd{"cmd":"close-window"}\033\\\007'; `+echo("three"))
			talk("three", "still")
			count(3, "a title opens and closes nothing")

			if v.closable {
				t.Log("the user closes a pane")
				see("three is up")
				d.leave()
				count(2, "the pane closes")
				r.far("send-keys", "-t", two, "unseen", "Enter")
				r.until("the far program runs on", func() bool { return strings.Contains(r.far("capture-pane", "-p", "-t", two), "three got unseen") })
				assert.Equal(t, 2, d.count(), "the pane stays closed")
				// The proxy may not have heard yet that the old bridge ended.
				r.until("attach shows it again", func() bool {
					r.run(r.binary, "attach", "w", two)
					return d.visit("three got unseen")
				})
				count(3, "it is shown once")
			}

			t.Log("close")
			r.far("kill-pane", "-t", two)
			count(2, "kill-pane closes the pane")
			r.far("send-keys", "-t", one, "C-d")
			count(1, "a pane closes when its program exits")

			t.Log("another window")
			r.far("new-window", "-d", "-n", "##("+touch+")", echo("four"))
			talk("four", "there")

			t.Log("the end")
			r.run(r.binary, "kill", "w")
			r.awaitEnd()
			if v.name != "private" && v.name != "plain" {
				count(1, "only the user's pane is left")
			}
			require.NoFileExists(t, ran)
		})
	}
}
