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

func TestAttachToAReleasedDaemon(t *testing.T) {
	r := newRig(t)
	current := r.tethermux
	r.tethermux = testrig.ReleasedBinary(t)
	w := r.open("w", "box")
	mate := w.split("echo from before; exec cat")
	w.detach()
	w.split("echo while away; exec cat")

	r.tethermux = current
	w.attach()
	w.showing("while away")
	w.viewer("send-keys", "-t", w.showing("from before"), "typed after", "Enter")
	w.showing("typed after")
	w.split("echo opened after; exec cat")
	w.showing("opened after")
	assert.Len(t, w.records(decisions("surface.split")), 3)
	assert.Contains(t, w.ok(w.cli("ls", "-F", w.far.Config, "box")), "w  attached on box")

	w.ok(w.cli("kill", "w", mate))
	w.panesAre(3)
	w.ok(w.cli("kill", "w"))
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
	w.ok(w.cli("audit", "w", "--verify"))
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
