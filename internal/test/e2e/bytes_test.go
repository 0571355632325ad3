package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/test/testrig"
)

func TestKeysArriveOnceAcrossLostLinks(t *testing.T) {
	r := newRig(t)
	pane := r.start(r.ssh("w", "wan", "--", "sh", "-c", "echo ready; exec cat > typed")...)
	r.showing("ready")
	r.viewer("send-keys", "-t", pane, "-l", "please ") // these arrive, but are not confirmed yet
	r.showing("please")
	r.far.WAN.Freeze()
	r.viewer("send-keys", "-t", pane, "-l", "do not ")
	r.showing("disconnected")
	r.far.WAN.Cut()
	r.far.WAN.Heal()
	r.showing("please do not")
	r.viewer("send-keys", "-t", pane, "push", "Enter")
	r.until("the line", func() bool { return r.farFile("typed") != "" })
	assert.Equal(t, "please do not push\n", r.farFile("typed"))
}

func TestPanesComeBeforeALongJournal(t *testing.T) {
	const calls = 60
	w := newRig(t).open("w", "wan")
	w.detach()
	for n := range calls {
		title := fmt.Sprint(n)
		for range 1000 { // A title that repeats itself would be compressed to nothing.
			title += " " + strconv.FormatUint(rand.Uint64N(1<<40), 36)
		}
		w.tmux("select-pane", "-t", "%0", "-T", title)
	}
	w.split("echo born last; exec cat")
	w.far.WAN.Limit(20_000)
	w.attach()
	w.showing("born last")
	w.split("echo born meanwhile; exec cat")
	w.showing("born meanwhile")
	assert.Empty(t, w.records(decisions("surface.split")), "the journal is still on its way")

	w.far.WAN.Limit(0)
	w.until("the journal", func() bool { return len(w.records(decisions("surface.split"))) == 2 })
	assert.Len(t, w.records(decisions("pane.rename")), calls)
	w.until("calls ask the proxy again", func() bool {
		w.tmux("send-keys", "-t", "%1", "x")
		return len(w.records(func(r audit.Record) bool { return r.DecidedBy == audit.ByProxy })) > 0
	})
	assert.Empty(t, w.records(func(r audit.Record) bool { return r.Flag != "" }))
	w.panesAre(3)
}

func TestThePrivateTmuxOutlivesItsSocketAndSparesTheUsersPane(t *testing.T) {
	r := newRig(t)
	const lead = `tmux split-window -d 'echo second; exec cat'; read -r x; tmux split-window -dh 'echo third; exec cat'; exec cat`
	const script = `env -u TMUX -u TMUX_PANE "$@"; echo "EXIT=$? 0"; exec cat`
	argv := append([]string{r.tethermux, "ssh", "--viewer", "tmux"}, r.ssh("w", "box", "--", "sh", "-c", lead)[1:]...)
	pane := r.viewer(append([]string{"new-session", "-d", "-P", "-F", "#{pane_id}", "-x", "200", "-y", "50", "sh", "-c", script, "sh"}, argv...)...)
	r.showing("second")
	sockets, err := filepath.Glob(r.home + "/tethermux-*/n*/view-*")
	require.NoError(t, err)
	require.Len(t, sockets, 1)
	private := func(args ...string) string {
		return r.run(r.env, "", append([]string{r.tmuxPath, "-S", sockets[0]}, args...)...).stdout
	}
	t.Cleanup(func() { private("kill-server") })

	require.NoError(t, os.RemoveAll(filepath.Dir(filepath.Dir(sockets[0]))))
	r.viewer("send-keys", "-t", pane, "Enter")
	r.showing("third")

	mine := private("new-window", "-P", "-F", "#{pane_id}", "cat")
	r.viewer("send-keys", "-t", pane, "C-b", "d")
	assert.Contains(t, r.exits(pane, 0), "tmux -S "+sockets[0]+" attach")
	testrig.Until(t, "only the user's pane is left", func() bool { return private("list-panes", "-a", "-F", "#{pane_id}") == mine })
}
