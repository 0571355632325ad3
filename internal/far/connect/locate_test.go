package connect

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

// markerOn gives the test a home, and the marker of a daemon that has no socket and holds no lock. An empty node is this one.
func markerOn(t *testing.T, node string) (path string) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("TETHERMUX_TMPDIR", testrig.ShortDir(t))
	socket, err := places.Socket("w")
	require.NoError(t, err)
	dirs := login.StateDirs()
	if node != "" {
		dirs[0] = filepath.Join(filepath.Dir(dirs[0]), node)
	}
	return writeMarker(t, dirs[0], places.Identity{Name: "w", Daemon: "id", Node: node, Socket: socket})
}

func writeMarker(t *testing.T, dir string, id places.Identity) (path string) {
	t.Helper()
	text, err := json.Marshal(id)
	require.NoError(t, err)
	path = places.StatePaths([]string{dir}, id.Name, id.Daemon, login.MarkerSuffix)[0]
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

// lock holds a marker as its daemon does, until the file is closed.
func lock(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	require.NoError(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	return file
}

func find(daemon string, takesName bool) error {
	_, err := findDaemon(wire.Target{Name: "w", Daemon: daemon}, takesName)
	return err
}

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	then := time.Now().Add(-by)
	require.NoError(t, os.Chtimes(path, then, then))
}

func TestDaemonWithNoSocketIsNotGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := lock(t, markerOn(t, ""))
		require.ErrorIs(t, find("", true), wire.Unreachable)
		listing, err := listWorkspaces()
		require.NoError(t, err)
		assert.Equal(t, []wire.Status{{Name: "w", Daemon: "id", NotAnswering: true}}, listing)

		held.Close()
		assert.ErrorIs(t, find("", false), wire.Gone)
	})
}

func TestADeathIsToldUntilItIsForgotten(t *testing.T) {
	marker := markerOn(t, "")
	require.ErrorIs(t, find("", false), wire.Gone)
	assert.Contains(t, takeDeath("w", false).Why, "its processes were killed")
	require.NoError(t, places.SaveDeath("w", wire.Death{Daemon: "later", At: time.Now().Unix(), Why: "its lead fell"}))
	listing, err := listWorkspaces()
	require.NoError(t, err)
	require.Len(t, listing, 1)
	assert.Equal(t, "its lead fell", listing[0].Death.Why)

	assert.Equal(t, "later", takeDeath("w", true).Daemon)
	assert.Nil(t, takeDeath("w", false))
	assert.NoFileExists(t, marker)
}

func TestWorkspaceOnAnotherNode(t *testing.T) {
	marker := markerOn(t, "node7")
	assert.ErrorContains(t, find("", true), "w runs on node7")
	assert.ErrorIs(t, find("id", false), wire.Unreachable)
	assert.ErrorIs(t, find("earlier", false), wire.Gone)
	listing, err := listWorkspaces()
	require.NoError(t, err)
	assert.Equal(t, []wire.Status{{Name: "w", Daemon: "id", Node: "node7"}}, listing)

	age(t, marker, time.Hour)
	assert.ErrorContains(t, find("id", false), "ran on node7, which has given no sign for 1h")
	assert.ErrorIs(t, find("", true), wire.Gone)
	assert.Contains(t, takeDeath("w", false).Why, "node7")
}
