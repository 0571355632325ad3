package ports

import (
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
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
		conn, err := connect(t.Context(), wire.Address{Host: wire.Loopback, Port: port})
		require.NoError(t, err)
		listed, err := List("w1", ownPane)
		require.NoError(t, err)
		assert.Equal(t, []wire.Listener{{Address: wire.Address{Host: host, Port: port}, Pane: 3, Command: "ports.test"}}, listed)
		require.NoError(t, conn.Close())
		require.NoError(t, listener.Close())
	}
}

func TestAServerThatWasLeftBehindIsListed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	socket, err := listener.(*net.TCPListener).File()
	require.NoError(t, err)
	defer socket.Close()
	workspace := relay.NewWorkspaceID()
	server := exec.CommandContext(t.Context(), "sleep", "60")
	server.Env = []string{"TETHERMUX_WORKSPACE_ID=" + string(workspace)}
	server.ExtraFiles = []*os.File{socket}
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	var listed []wire.Listener
	testrig.Until(t, "it is listed", func() bool {
		listed, err = List(workspace, func(int) relay.SurfaceID { return relay.NoSurface })
		return err == nil && len(listed) == 1
	})
	assert.Equal(t, listener.Addr().String(), listed[0].String())
}
