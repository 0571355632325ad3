package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/procinfo"
	"tethermux/internal/test/testrig"
)

// killWithKeeper loses a workspace, by leaving nobody to replace its daemon.
func killWithKeeper(t *testing.T, daemon int, signal syscall.Signal) {
	keeper := procinfo.Parent(daemon)
	require.NoError(t, syscall.Kill(keeper, syscall.SIGKILL))
	testrig.Until(t, "the keeper ends", func() bool { return !alive(keeper) })
	require.NoError(t, syscall.Kill(daemon, signal))
}
