package self

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProgramOutlivesItsFolderAndTheCache(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	installed := filepath.Join(t.TempDir(), "tethermux")
	require.NoError(t, os.WriteFile(installed, []byte("#!/bin/sh\necho running\n"), 0o700))
	p := &program{path: installed}
	path, err := p.find()
	require.NoError(t, err)
	assert.Equal(t, installed, path)
	for range 2 {
		require.NoError(t, os.RemoveAll(filepath.Dir(path)))
		path, err = p.find()
		require.NoError(t, err)
		out, err := exec.Command(path).Output()
		require.NoError(t, err)
		assert.Equal(t, "running\n", string(out))
	}
	p.removeCopy()
	assert.NoDirExists(t, filepath.Dir(path))
}
