package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// The first release wrote the sample from this value, which sets all of its keys.
var releasedState = Workspace{
	V: 1, Masked: true, Config: "/home/me/team.toml", Daemon: "d1", ID: "0123456789abcdef0123456789abcdef",
	Target: transport.Target{
		Kind: transport.SSH, Dest: "me@box", ConfigFile: "/home/me/ssh_config", Identities: []string{"/home/me/key"}, Port: 2222, User: "me",
		Jump: "gateway", Options: []string{"Compression=yes"}, ForwardAgent: true, Transport: "openssh", HostBinary: "/home/me/host",
	},
	Panes:       []wire.Pane{{ID: 3, Window: 1, Beside: relay.NoSurface, Title: "tests", Command: "make", Started: 1700000000, Dead: true, Status: 2}},
	Quarantined: []relay.SurfaceID{4},
	Seen:        time.Unix(1700000001, 0).UTC(),
	Parked:      []wire.Kill{{Daemon: "d1", Surface: relay.NoSurface}},
}

func TestStateOfTheFirstReleaseOpensWhole(t *testing.T) {
	got, err := Folder{Path: "testdata/v1"}.Load()
	require.NoError(t, err)
	require.Equal(t, releasedState, got)
}
