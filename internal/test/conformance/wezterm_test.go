//go:build viewers

package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startWezTerm uses the stand-in in testdata, whose panes are a real tmux's.
func startWezTerm(r *rig) userInterface {
	bin, err := filepath.Abs("testdata")
	require.NoError(r, err)
	env := []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "WEZTERM_PANE=0", "WEZTERM_UNIX_SOCKET=" + filepath.Join(r.dir, "terminal")}
	return newTerminal(r, append(env, r.launch("auto")...)...)
}

func TestWezTermPlacesPanesAndKeepsTheFocus(t *testing.T) {
	r := newRig(t)
	d := startWezTerm(r).(*tmuxUI)
	r.awaitLead()
	shows := func(target, format, want string) {
		t.Helper()
		r.until(target+" has "+want, func() bool { return strings.Contains(d.tmux("display-message", "-p", "-t", target, format), want) })
	}
	r.far("split-window", "-d", "-h", "-l", "70%", echo("one"))
	shows("%1", "#{pane_width}x#{pane_height}", "168x60")
	r.far("split-window", "-d", "-b", "-t", "%1", echo("two"))
	shows("%2", "#{pane_width}+#{pane_top}", "168+0")
	r.far("new-window", "-d", "-n", "logs", echo("three"))
	shows("%3", "#{window_name}", "w:logs")
	shows("0:", "#{pane_id}", "%0")

	r.far("select-pane", "-t", "%2")
	shows("0:", "#{pane_id}", "%2")

	own := d.tmux("new-window", "-P", "-F", "#{pane_id}", "cat")
	r.far("select-pane", "-t", "%1")
	r.far("rename-window", "-t", "%3", "later")
	shows("%3", "#{window_name}", "later")
	assert.Equal(t, own, d.tmux("display-message", "-p", "-t", "0:", "#{pane_id}"), "the focus stays in the user's own pane")
}
