//go:build linux

package e2e

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDetachedTeamOutlivesACleanerAndGetsNoTwin(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "box")
	w.detach()
	require.NoError(t, os.RemoveAll(w.find(w.far.TmpDir+"/tethermux-*")))
	w.start(w.ssh("w", "box")...)
	w.showing("lead is far")
	assert.Equal(t, strconv.Itoa(w.daemon), w.show("%0", "pid"))
}

func TestPrivateTmuxOutlivesACleaner(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "box")
	w.detach()
	w.viewer("new-session", "-d", "-x", "200", "-y", "50", "env", "-u", "TMUX", "-u", "TMUX_PANE", w.tethermux, "attach", "w")
	w.showing("lead is far")
	w.split("echo before; exec cat")
	w.showing("before")
	require.NoError(t, os.RemoveAll(w.find(w.home+"/tethermux-*")))
	w.split("echo afterwards; exec cat")
	w.showing("afterwards")
	assert.Len(t, w.viewerPanes(), 1, "the panes are inside the private tmux")
}

func TestCrashIsCalledACrashAndItsOrphansReachNoNewTeam(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := r.open("w", "box")
	killWithKeeper(t, old.daemon, syscall.SIGABRT)
	assert.Contains(t, r.exits(old.lead, 1), "died: its processes were killed")

	w := r.open("w", "box")
	done := old.try("kill-server")
	assert.Equal(t, 1, done.status)
	assert.Contains(t, done.stderr, "an earlier workspace")
	assert.Equal(t, "%0", w.show("%0", "pane_id"))
}

func TestACrashIsToldToEveryCommandUntilAKill(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "box")
	w.detach()
	killWithKeeper(t, w.daemon, syscall.SIGABRT)
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
	const why = "its processes were killed"
	list := []string{"ls", "-F", w.far.Config, "box"}
	assert.Regexp(t, "^w  crashed on box .* ago: "+why, w.ok(w.cli(list...)))
	assert.Contains(t, w.ok(w.cli("status")), why)
	assert.Contains(t, w.ok(w.cli("audit", "w", "--denied")), why)
	for range 2 {
		assert.Contains(t, w.cli("attach", "w").stderr, why)
	}
	w.ok(w.cli(list...))
	w.ok(w.cli("kill", "w"))
	assert.Empty(t, w.ok(w.cli(list...)))
}

func TestStoppedDaemonIsListedAndWaitedFor(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "wan")
	require.NoError(t, syscall.Kill(w.daemon, syscall.SIGSTOP))
	defer syscall.Kill(w.daemon, syscall.SIGCONT) //nolint:errcheck // it is for a test that fails
	w.far.WAN.Cut()
	assert.Contains(t, w.ok(w.cli("ls", "-F", w.far.Config, "box")), "w  not answering")
	w.showing("is not answering")
	require.NoError(t, syscall.Kill(w.daemon, syscall.SIGCONT))
	w.until("it is attached again", func() bool { return strings.Contains(w.cli("ls").stdout, "w  attached") })
}

func TestLeadNamedTmuxIsTheShim(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	assert.Contains(t, r.ok(r.cli(r.ssh("w", "box", "--", "tmux", "display-message", "-p", "in #S")...)), "in w")
}

func TestRespawnOutlivesItsDirectory(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "box")
	dir := w.far.Home + "/removed"
	require.NoError(t, os.Mkdir(dir, 0o700))
	pane := w.tmux("split-window", "-d", "-P", "-F", "#{pane_id}", "-c", dir, "cat")
	require.NoError(t, os.Remove(dir))
	w.tmux("respawn-pane", "-k", "-t", pane, "echo started again; exec cat")
	w.showing("started again")
}

func TestDaemonOutlivesTheProcessLimit(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "box")
	threads := func() int {
		tasks, err := os.ReadDir("/proc/" + strconv.Itoa(w.daemon) + "/task")
		require.NoError(t, err)
		return len(tasks)
	}
	// The limit does not bind root, so what is checked is that work needs no new thread.
	before := threads()
	for range 4 {
		pane := w.split("seq 200000; exec cat")
		w.until("the output is in", func() bool { return strings.Contains(w.tmux("capture-pane", "-p", "-t", pane), "200000") })
	}
	assert.Equal(t, before, threads())
}

func TestDebugFlagTurnsOnTheDaemonsLog(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "box", "--debug")
	w.split("exit 4")
	w.until("the exit is logged", func() bool {
		text, _ := os.ReadFile(w.find(w.far.Home + "/.local/state/tethermux/*/debug.log"))
		return strings.Contains(string(text), "w: pane %1 exited with status 4")
	})
}
