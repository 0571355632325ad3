package daemon

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/keeper"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

func TestThePinnedWorkspaceIsLoaded(t *testing.T) {
	type state struct {
		origin   origin
		settings settings
		lead     leadState
	}
	fields := func(s *state) func(*archive.Archive) {
		return func(a *archive.Archive) {
			s.origin.archive(a)
			s.settings.archive(a)
			s.lead.archive(a)
		}
	}
	want := state{
		origin{id: "id", name: "w", socket: "/s", workspace: "ws", started: time.Unix(1e9, 0), term: "xterm", env: []string{"A=\xff"}, headless: true},
		settings{Proxy: "proxy", Release: wire.Release{Version: "1.2.3"}, BinDirs: []string{"/bin"}},
		leadState{purpose: wire.Purpose{Dir: "/src"}, pane: 2, configDir: "/c", failed: true, failure: "fell", status: 3, successor: new(relay.SurfaceID(4))},
	}
	var got state
	require.NoError(t, archive.Load(testrig.Pinned(t, "workspace-1.archive", archive.Save(nil, nil, fields(&want))), nil, fields(&got)))
	assert.Equal(t, want, got)
}

func TestTheGreetingNeverChanges(t *testing.T) {
	release := wire.Release{Version: "1.10.0-rc1", Commit: "abc", Time: 5}
	assert.Equal(t, "tethermux\t2\t/bin/host\t1.10.0-rc1 abc 5\tno\n", string(keeper.Greeting{Protocol: 2, Program: "/bin/host", Release: release.Text(), Refusal: "no"}.Line()))
	assert.True(t, release.After(wire.ParseRelease("1.9.0 def 6")))
	assert.True(t, release.After(wire.ParseRelease("1.10.0 def 4")))
	assert.False(t, release.After(release))
}
