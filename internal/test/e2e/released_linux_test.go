package e2e

import (
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

func TestAReleasedDaemonWithoutItsSocketIsNotCalledGone(t *testing.T) {
	r := newRig(t)
	current := r.tethermux
	r.tethermux = testrig.ReleasedBinary(t)
	w := r.open("w", "box")
	w.detach()
	r.tethermux = current
	require.NoError(t, os.Remove(w.show("%0", "socket_path")))

	for _, args := range [][]string{{"attach", "w"}, r.ssh("w", "box", "--detach")} {
		done := w.cli(args...)
		assert.Equal(t, 255, done.status)
		assert.Contains(t, done.stderr, "`kill "+strconv.Itoa(w.daemon)+"`")
	}
	assert.Contains(t, w.ok(w.cli("ls", "-F", w.far.Config, "box")), "not answering")

	require.NoError(t, syscall.Kill(w.daemon, syscall.SIGTERM))
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
	assert.Contains(t, w.cli("attach", "w").stderr, "ended while detached")
}
