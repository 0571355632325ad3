package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATeamOfAnOlderReleaseIsFoundWithoutItsSocket(t *testing.T) {
	w := openReleased(t)
	require.NoError(t, os.Remove(w.show("%0", "socket_path")))
	w.staysAlone()
	w.ok(w.cli("kill", "w"))
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
}
