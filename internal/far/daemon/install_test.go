package daemon

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/login"
)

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
