package quicktmux

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheProgramTakesTheShimsPlaceAndComesBack(t *testing.T) {
	dir := t.TempDir()
	shim := filepath.Join(dir, "tmux")
	require.NoError(t, os.Symlink("tethermux-host", shim))
	require.NoError(t, install(dir, ""))
	target, err := os.Readlink(shim)
	require.NoError(t, err)
	assert.Equal(t, "tethermux-host", target)

	for range 2 {
		require.NoError(t, install(dir, "#!/bin/sh\necho quick\n"))
		out, err := exec.CommandContext(t.Context(), shim).Output()
		require.NoError(t, err)
		assert.Equal(t, "quick\n", string(out))
		require.NoError(t, os.Remove(filepath.Join(dir, Name)))
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}
