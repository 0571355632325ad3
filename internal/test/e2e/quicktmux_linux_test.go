package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The other tests' build has no small tmux inside, so this one puts it beside the host binary.
func TestTheSmallTmuxMakesEachCallOnce(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "box", "--detach")
	small := filepath.Join(w.bin, "tethermux-tmux")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", small, "tethermux/cmd/tethermux-tmux").CombinedOutput()
	require.NoError(t, err, "%s", out)
	call := func(stdin string, args ...string) result {
		return w.run(w.farEnv, stdin, append([]string{small}, args...)...)
	}

	assert.Equal(t, result{stdout: "%0"}, call("", "list-panes", "-F", "#{pane_id}"))
	assert.Equal(t, result{stdout: "tmux 3.3a"}, call("", "-V"))
	assert.Equal(t, result{stderr: "can't find pane: %9\n", status: 1}, call("", "set", "-ga", "@runs", "x", ";", "send-keys", "-t", "%9", "x"))
	long := strings.Repeat("0123456789", 100_000)
	assert.Equal(t, result{}, call(long, "set", "-ga", "@runs", "y", ";", "load-buffer", "-"))
	assert.Equal(t, long, w.ok(call("", "set", "-ga", "@runs", "z", ";", "show-buffer")))
	assert.Equal(t, "xyz", w.ok(call("", "show", "-gv", "@runs")))
}
