//go:build unported

package connect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

// markerOn gives the test a home, and writes the marker of a daemon with no socket. An empty node is this one.
func markerOn(t *testing.T, node string) *marker {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("TETHERMUX_TMPDIR", testrig.ShortDir(t))
	socket, err := places.Socket("w")
	require.NoError(t, err)
	dirs := login.StateDirs()
	if node != "" {
		dirs[0] = filepath.Join(filepath.Dir(dirs[0]), node)
	}
	m := places.NewMarker(dirs, places.Identity{Name: "w", Daemon: "id", Node: node, Socket: socket})
	require.True(t, m.renew())
	t.Cleanup(m.remove)
	return m
}

func find(hello wire.Hello) error {
	hello.Name = "w"
	_, err := findDaemon(hello, 50*time.Millisecond)
	return err
}

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	then := time.Now().Add(-by)
	require.NoError(t, os.Chtimes(path, then, then))
}

func TestDaemonWithNoSocketIsNotGone(t *testing.T) {
	m := markerOn(t, "")
	err := find(wire.Hello{Launch: &wire.Launch{}})
	require.ErrorIs(t, err, errNotAnswering)
	assert.Equal(t, wire.ReasonUnreachable, refusalOf(err).Reason)
	listing, err := listWorkspaces()
	require.NoError(t, err)
	assert.Equal(t, []wire.Status{{Name: "w", Daemon: "id", NotAnswering: true}}, listing)

	m.remove()
	assert.ErrorIs(t, find(wire.Hello{}), errNoDaemon)
}

func TestOnlyALogFromTheDaemonsEndMakesACrash(t *testing.T) {
	for logAge, crashed := range map[time.Duration]bool{time.Hour: false, 10 * time.Minute: true, 0: false} {
		m := markerOn(t, "")
		m.file.Close()
		age(t, m.path, 10*time.Minute+time.Second)
		log := filepath.Join(filepath.Dir(m.path), places.CrashLog)
		require.NoError(t, os.WriteFile(log, []byte("panic"), 0o600))
		age(t, log, logAge)
		require.ErrorIs(t, find(wire.Hello{}), errNoDaemon)
		loss, markers := findLoss("w")
		assert.Equal(t, crashed, strings.Contains(loss, log), "%v: %q", logAge, loss)
		assert.Equal(t, []string{m.path}, markers)
	}
}

func TestWorkspaceOnAnotherNode(t *testing.T) {
	m := markerOn(t, "node7")
	m.file.Close() // its lock cannot be seen from here
	launch := wire.Hello{Launch: &wire.Launch{}}
	kill := wire.Hello{Kills: []wire.Kill{{Daemon: "id"}}}
	for _, hello := range []wire.Hello{launch, kill, {Daemon: "id"}} {
		assert.ErrorContains(t, find(hello), "w runs on node7")
	}
	listing, err := listWorkspaces()
	require.NoError(t, err)
	assert.Equal(t, []wire.Status{{Name: "w", Daemon: "id", Node: "node7"}}, listing)

	age(t, m.path, time.Hour)
	assert.ErrorContains(t, find(wire.Hello{Daemon: "id"}), "ran on node7, which has given no sign for 1h")
	assert.ErrorIs(t, find(launch), errNoDaemon)
	assert.ErrorIs(t, find(kill), errNoDaemon)
	loss, _ := findLoss("w")
	assert.Contains(t, loss, "node7")
}

func TestInstallationIsPutBack(t *testing.T) {
	root := filepath.Join(t.TempDir(), "cache")
	dir := filepath.Join(root, "tethermux", "0123456789ab")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tethermux-host"), []byte("program"), 0o700))
	require.NoError(t, os.Symlink("tethermux-host", filepath.Join(dir, "tmux")))
	_, err := login.NewShells(dir)
	require.NoError(t, err)
	in := openInstallation(dir)
	defer in.close()
	for _, removed := range []string{root, filepath.Join(dir, "shell/script.bash"), filepath.Join(dir, "tmux")} {
		require.NoError(t, os.RemoveAll(removed))
		require.NoError(t, in.restore())
		program, err := os.ReadFile(filepath.Join(dir, "tmux"))
		require.NoError(t, err)
		assert.Equal(t, "program", string(program))
		assert.FileExists(t, filepath.Join(dir, "shell/script.bash"))
		assert.FileExists(t, filepath.Join(dir, ".verified"))
	}
}
