package proxy

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestAlertsThatComeAgainAreGivenOnce(t *testing.T) {
	r := newRig(t)
	file := t.TempDir() + "/alerts"
	r.options.Settings.Notify.Command = []string{"sh", "-c", `cat >>"$0"`, file}
	h := r.attach()
	for _, pane := range []relay.SurfaceID{0, 1, 0, 1} {
		_, err := wire.GiveAlert.Call(t.Context(), h.conn, wire.Alert{Pane: pane, Status: agentstate.Status{State: agentstate.Blocked, Change: 1}})
		require.NoError(t, err)
	}
	r.stop()
	given, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(given), "\n"))
}
