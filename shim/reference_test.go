package shim

import (
	goflag "flag"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	record   = goflag.Bool("record", false, "store the answers of tmux 3.3a in testdata, and rewrite docs/tmux.md")
	recorded = goflag.Bool("recorded", false, "compare with the stored answers even if tmux 3.3a is installed")
)

// realTmux is the path of tmux 3.3a, or "" if another version or none is installed.
var realTmux = sync.OnceValue(func() string {
	path, _ := exec.LookPath("tmux")
	said, _ := exec.Command(path, "-V").Output()
	// Inside a workspace, the first tmux on PATH is the shim, which gives the same version.
	if string(said) != "tmux "+version+"\n" || *recorded || os.Getenv("TETHERMUX_WORKSPACE_ID") != "" {
		return ""
	}
	return path
})

// stored answers stand in for tmux 3.3a where it is not installed. With -record, store replaces them.
func store(t *testing.T, name, answers string) {
	t.Helper()
	require.NotEmpty(t, realTmux(), "-record needs tmux "+version)
	require.NoError(t, os.WriteFile(filepath.Join("testdata", name), []byte(answers), 0o644))
}

func load(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(data)
}
