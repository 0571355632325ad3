package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/test/testrig"
)

// openReleased returns a detached team that the last release started, and that this build's commands now meet.
func openReleased(t *testing.T) *team {
	r := newRig(t)
	current := r.tethermux
	r.tethermux = testrig.ReleasedBinary(t)
	w := r.open("w", "box")
	w.detach()
	r.tethermux = current
	return w
}

// staysAlone checks that the team is listed as an older release's, and that no command joins it or starts another.
func (w *team) staysAlone() {
	w.t.Helper()
	assert.Regexp(w.t, `^w .*older release`, w.ok(w.cli("ls", "-F", w.far.Config, "box")))
	for _, args := range [][]string{
		{"attach", "w"}, w.ssh("w", "box", "--detach"), {"send", "w", "lead", "x"}, {"read", "w", "lead"}, {"wait", "w", "lead"},
		{"tmux", "w", "--", "ls"}, {"kill", "w", "%0"},
	} {
		done := w.cli(args...)
		assert.Equal(w.t, 1, done.status, args)
		assert.Contains(w.t, done.stderr, "older release", args)
	}
	assert.True(w.t, alive(w.daemon))
	daemons, err := filepath.Glob(w.far.Home + "/.local/state/tethermux/*/*.daemon")
	require.NoError(w.t, err)
	assert.Len(w.t, daemons, 1)
}

func TestATeamOfAnOlderReleaseRunsOnUntilItIsKilled(t *testing.T) {
	w := openReleased(t)
	w.split("echo while away; exec cat")
	w.staysAlone()
	assert.Contains(t, w.status("status")[0].Error, "older release")
	w.split("echo it still works; exec cat")

	w.ok(w.cli("kill", "w"))
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
	assert.Len(t, w.records(decisions("surface.split")), 2, "its journal was collected")
	w.ok(w.cli("audit", "w", "--verify"))
	w.ok(w.cli(w.ssh("w", "box", "--detach")...))
}

// testdata/v1 is what the first release left of a local team that ended while detached.
func TestReleasedJournalIsCollected(t *testing.T) {
	r := newRig(t)
	hostname, err := os.Hostname()
	require.NoError(t, err)
	state := r.home + "/.local/state/tethermux/"
	require.NoError(t, os.CopyFS(state+"v1", os.DirFS("testdata/v1")))
	journals, err := filepath.Glob(state + "v1/*.journal")
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(state+hostname, 0o700))
	require.NoError(t, os.Rename(journals[0], filepath.Join(state, hostname, filepath.Base(journals[0]))))

	w := &team{rig: r, name: "v1"}
	w.attach()
	assert.Contains(t, w.exits(w.lead, 6), "ended while detached")
	var argv [][]string
	for _, record := range w.records(func(r audit.Record) bool { return r.Decision == audit.Allow && r.Flag == "" }) {
		argv = append(argv, record.Argv)
	}
	assert.Equal(t, [][]string{{"split-window", "-d", "exit 5"}, {"select-pane", "-T", "boss"}, {"send-keys", "-t", "%0", "hello"}}, argv)
	assert.Len(t, w.records(events(audit.Exited)), 2)
	w.ok(w.cli("audit", "v1", "--verify"))
}
