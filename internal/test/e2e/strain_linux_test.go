package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"tethermux/internal/test/testrig"
)

func TestTheShimComesBackAfterItsFolderIsRemoved(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.until("the folder is removed", func() bool { return os.RemoveAll(w.bin) == nil })
	w.until("the shim is back", func() bool { return w.try("list-panes").status == 0 })
	w.tmux("split-window", "-d", `test -x "$BROWSER" && echo "has $(command -v tmux)"; exec cat`)
	w.showing("has " + w.bin + "/tmux")
}

func TestOversizedInputIsRefusedUnderAMemoryCap(t *testing.T) {
	if testrig.Race {
		t.Skip("the race detector's own memory is beyond the cap")
	}
	w := newRig(t).open("w", "box")
	require.NoError(t, unix.Prlimit(w.daemon, unix.RLIMIT_DATA, &unix.Rlimit{Cur: 512 << 20, Max: 512 << 20}, nil))
	refuses := func(limit string, args ...string) {
		done := w.try(args...)
		assert.Equal(t, 1, done.status)
		assert.Contains(t, done.stderr, limit)
	}
	refuses("256 MiB", "load-buffer", "/dev/zero")
	refuses("16 MiB", "source-file", "/dev/zero")

	large := filepath.Join(w.far.Home, "large")
	require.NoError(t, os.WriteFile(large, nil, 0o600))
	require.NoError(t, os.Truncate(large, 250<<20))
	w.tmux("load-buffer", "-b", "first", large)
	refuses("320 MiB", "load-buffer", "/dev/zero")
	refuses("320 MiB", "load-buffer", large)
	w.ok(w.run(w.farEnv, "", "/bin/sh", "-c", "tmux save-buffer - > /dev/null"))
	w.tmux("delete-buffer", "-b", "first", ";", "load-buffer", "-b", "second", large)
	assert.Equal(t, "second 262144000", w.tmux("list-buffers", "-F", "#{buffer_name} #{buffer_size}"))
}
