package ports

import (
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestEitherLoopbackIsListedAndReached(t *testing.T) {
	ownPane := func(pid int) relay.SurfaceID {
		if pid == os.Getpid() {
			return 3
		}
		return relay.NoSurface
	}
	for _, host := range []string{"127.0.0.1", "::1"} {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
		if err != nil {
			t.Skip("IPv6 is off")
		}
		port := uint16(listener.Addr().(*net.TCPAddr).Port)
		conn, err := connect(wire.Address{Host: wire.Loopback, Port: port})
		require.NoError(t, err)
		listed, err := ofPanes(ownPane)
		require.NoError(t, err)
		assert.Equal(t, []wire.Listener{{Address: wire.Address{Host: host, Port: port}, Pane: 3, Command: "ports.test"}}, listed)
		require.NoError(t, conn.Close())
		require.NoError(t, listener.Close())
	}
}
