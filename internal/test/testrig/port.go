package testrig

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FreePort returns a loopback port that nothing listened on a moment ago.
func FreePort(t testing.TB) int {
	t.Helper()
	listener := listen(t)
	require.NoError(t, listener.Close())
	return port(listener)
}
