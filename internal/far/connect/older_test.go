package connect

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/linktest"
	"tethermux/relay"
)

// startOlder starts a stand-in for an older release's daemon. It holds its marker, and on SIGTERM leaves a journal which that release wrote.
func startOlder(t *testing.T) (journal string) {
	t.Helper()
	marker := markerOn(t, "")
	dir := filepath.Dir(marker)
	journal = places.StatePaths([]string{dir}, "w", "id", places.JournalSuffix)[0]
	held := lock(t, marker)
	defer held.Close()
	const script = `trap 'cp ../journal/testdata/v1.journal "$0"; rm "$1"; exit' TERM; echo ready; read line`
	daemon := exec.CommandContext(t.Context(), "sh", "-c", script, journal, marker)
	daemon.ExtraFiles = []*os.File{held}
	_, err := daemon.StdinPipe()
	require.NoError(t, err)
	stdout, err := daemon.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)

	socket, err := places.Socket("w")
	require.NoError(t, err)
	writeMarker(t, dir, places.Identity{Name: "w", Daemon: "id", Socket: places.OlderSocket(socket), PID: daemon.Process.Pid})
	return journal
}

// dialProcess returns near's end of a connection to a link process.
func dialProcess(t *testing.T) *link.Conn {
	nearEnd, farEnd := linktest.Network{}.Pipe()
	p := &process{near: link.New(farEnd, link.Options{Accepted: true, Unbuffered: true})}
	p.near.Handle(wire.Attach.Handle(p.attach).Inline(), wire.Join.Handle(p.join).Inline(), wire.Collect.Handle(collect), wire.KillPanes.Handle(kill))
	go p.near.ServeUntil(p.near.Context())
	near := link.Dial(nearEnd, link.Options{})
	t.Cleanup(func() { near.Close(0) })
	return near
}

func TestAnOlderReleasesTeamIsListedAndGetsNoTwin(t *testing.T) {
	startOlder(t)
	listing, err := listWorkspaces()
	require.NoError(t, err)
	assert.Equal(t, []wire.Status{{Name: "w", Daemon: "id", Older: true}}, listing)

	near := dialProcess(t)
	for _, launch := range []*wire.Launch{nil, {}, {Names: []string{"w", "w-2"}}, {Restart: true}} {
		_, err = wire.Attach.Call(t.Context(), near, wire.Hello{Name: "w", Launch: launch})
		assert.ErrorIs(t, err, wire.Older, "%+v", launch)
	}
	_, err = wire.Join.Call(t.Context(), near, wire.Target{Name: "w"})
	assert.ErrorIs(t, err, wire.Older)
	assert.Positive(t, olderDaemon("w"), "it is left running")
}

func TestATeamOfTheFirstReleaseIsKnownByItsSocketAlone(t *testing.T) {
	require.NoError(t, os.Remove(markerOn(t, "")))
	socket, err := places.Socket("w")
	require.NoError(t, err)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: places.OlderSocket(socket)})
	require.NoError(t, err)
	listener.SetUnlinkOnClose(false)
	assert.ErrorIs(t, find("", true), wire.Older)
	require.NoError(t, listener.Close())
	assert.ErrorIs(t, find("", true), wire.Gone)
	listing, err := listWorkspaces()
	require.NoError(t, err)
	assert.Empty(t, listing)
}

func TestAnOlderReleasesTeamIsKilledWholeAndItsJournalCollected(t *testing.T) {
	journal := startOlder(t)
	near := dialProcess(t)
	kill := func(daemon string, pane relay.SurfaceID) (wire.KillResult, error) {
		return wire.KillPanes.Call(t.Context(), near, wire.KillRequest{Name: "w", Kill: wire.Kill{Daemon: daemon, Surface: pane}})
	}
	result, err := kill("earlier", relay.NoSurface)
	require.NoError(t, err)
	assert.True(t, result.Void)
	_, err = kill("id", 1)
	require.ErrorIs(t, err, wire.Older)
	require.Positive(t, olderDaemon("w"))

	result, err = kill("id", relay.NoSurface)
	require.NoError(t, err)
	assert.False(t, result.Void)
	assert.Empty(t, places.ReadMarkers(login.StateDirs(), ""))
	_, err = wire.Attach.Call(t.Context(), near, wire.Hello{Name: "w", Launch: &wire.Launch{}})
	require.ErrorIs(t, err, wire.Uncollected)

	_, err = wire.Collect.Call(t.Context(), near, wire.Collection{Name: "w"})
	require.ErrorContains(t, err, "not served")
	require.FileExists(t, journal, "near has not put it on record")

	var got []wire.Entry
	near.Handle(wire.Journal.Handle(func(s *link.Stream, _ wire.JournalRequest) (link.Empty, error) {
		for {
			e, err := link.Receive[wire.Entry](s)
			if err != nil || e.What == wire.Live {
				return link.Empty{}, err
			}
			got = append(got, e)
		}
	}))
	remains, err := wire.Collect.Call(t.Context(), near, wire.Collection{Name: "w"})
	require.NoError(t, err)
	assert.Zero(t, remains)
	require.Len(t, got, 12)
	assert.Equal(t, wire.Ended, got[11].What)
	assert.NoFileExists(t, journal)
}
