package listing

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/client"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

var prompt = agentstate.Status{State: agentstate.Blocked, Kind: agentstate.Permission, Message: "approve ls", Since: now.Unix()}

func isolate(t *testing.T) {
	t.Setenv("TETHERMUX_TMPDIR", testrig.ShortDir(t))
	t.Setenv("XDG_STATE_HOME", t.TempDir())
}

func store(t *testing.T, name string, change func(*state.Workspace)) state.Folder {
	folder, err := state.For(name)
	require.NoError(t, err)
	require.NoError(t, folder.Update(func(w *state.Workspace) {
		w.SetTarget(transport.Target{Kind: transport.SSH, Dest: "me@far.invalid"})
		w.Daemon = "d"
		w.Seen = now.Add(-90 * time.Minute)
		w.Panes = []wire.Pane{{Command: "sh", Title: "stored"}}
		change(w)
	}))
	return folder
}

// runProxy answers one question for a name.
func runProxy(t *testing.T, name string, status wire.Status) {
	path, err := client.ProxySocket(name)
	require.NoError(t, err)
	listener, err := sock.Listen(path)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			proxy := link.New(conn, link.Options{Accepted: true})
			proxy.Handle(wire.Describe.Handle(func(*link.Stream, link.Empty) (wire.Status, error) { return status, nil }))
			_ = proxy.Serve()
		}
	}()
}

func table(t *testing.T, workspaces []Workspace) string {
	var text strings.Builder
	require.NoError(t, WriteTable(&text, workspaces, now))
	return text.String()
}

func asJSON(t *testing.T, workspaces []Workspace) string {
	var text strings.Builder
	require.NoError(t, WriteJSON(&text, workspaces))
	return text.String()
}

func TestKnownAsksProxiesAndFallsBackOnWhatIsStored(t *testing.T) {
	isolate(t)
	store(t, "app", func(*state.Workspace) {})
	runProxy(t, "app", wire.Status{Attached: true, Panes: []wire.Pane{
		{ID: 10, Command: "make", Title: "build", Dead: true, Status: 2, Started: now.Unix() - 5},
		{ID: 2, Command: "claude", Title: "general", Started: now.Unix() - 26*3600, Name: "tester", Shown: true, Agent: prompt},
	}})
	store(t, "away", func(w *state.Workspace) { w.Parked = []wire.Kill{{Daemon: "d"}} })
	store(t, "cut", func(*state.Workspace) {})
	runProxy(t, "cut", wire.Status{Panes: []wire.Pane{{Command: "sh", Title: "live"}}})
	store(t, "ended", (*state.Workspace).End)
	damaged := store(t, "broken", func(*state.Workspace) {})
	require.NoError(t, os.WriteFile(filepath.Join(damaged.Path, "workspace.json"), []byte("{"), 0o600))

	var warnings []error
	workspaces, err := Known(func(err error) { warnings = append(warnings, err) })
	require.NoError(t, err)
	assert.Equal(t, `app  attached on far.invalid
  %2   running                     1d02h  claude  tester  blocked  approve ls
  %10  dead (status 2), not shown  5s     make            unknown  build
away  detached on far.invalid, as seen 1h30m ago, with a kill waiting
  %0  running    sh  lead  unknown  stored
cut  reconnecting on far.invalid, as seen 1h30m ago
  %0  running    sh  lead  unknown  live
`, table(t, workspaces))
	require.Len(t, warnings, 1)
	assert.ErrorContains(t, warnings[0], "is damaged")
}

func TestNoWorkspaceIsAnEmptyArray(t *testing.T) {
	isolate(t)
	workspaces, err := Known(func(err error) { t.Error(err) })
	require.NoError(t, err)
	assert.Equal(t, "[]\n", asJSON(t, workspaces))
}

func TestJSON(t *testing.T) {
	listed := panes(wire.Status{
		Panes:       []wire.Pane{{ID: 1, Dead: true}, {ID: 0, Title: "lead", Command: "sh", Started: now.Unix(), Name: "boss", Shown: true, Agent: prompt}, {ID: 3, Title: "held"}},
		Quarantined: []relay.SurfaceID{3, 2},
	})
	listed[0].Started = listed[0].Started.UTC()
	listed[0].Agent.Since = listed[0].Agent.Since.UTC()
	assert.JSONEq(t, `[
		{"name": "app", "host": "far", "state": "detached", "seen": "2030-01-02T03:04:05Z", "parked_kills": 1, "panes": [
			{"id": "%0", "state": "running", "title": "lead", "command": "sh", "started": "2030-01-02T03:04:05Z", "name": "boss", "shown": true,
				"agent": {"state": "blocked", "since": "2030-01-02T03:04:05Z", "kind": "permission", "message": "approve ls"}},
			{"id": "%1", "state": "dead", "status": 0, "title": "", "command": "", "shown": false, "agent": {"state": "unknown"}},
			{"id": "%2", "state": "quarantined", "title": "", "command": "", "shown": false, "agent": {"state": "unknown"}},
			{"id": "%3", "state": "quarantined", "title": "held", "command": "", "shown": false, "agent": {"state": "unknown"}}]},
		{"name": "bare", "host": "far", "state": "attached", "panes": []}]`,
		asJSON(t, []Workspace{
			{Name: "app", Host: "far", State: "detached", Seen: now, ParkedKills: 1, Panes: listed},
			{Name: "bare", Host: "far", State: "attached", Panes: panes(wire.Status{})},
		}))
}

func TestHostTextStaysOnItsLine(t *testing.T) {
	hostile := "a\x1b[2J\nforged  attached\t\u009b\u202e" + strings.Repeat("x", 9999)
	var status wire.Status
	for _, started := range []int64{math.MinInt64, math.MaxInt64, 1<<35 - 1} {
		status.Panes = append(status.Panes, wire.Pane{Title: hostile, Command: hostile, Started: started, Name: hostile, Agent: agentstate.Status{State: agentstate.State(hostile), Message: hostile, Since: started}})
	}
	workspaces := []Workspace{{Name: "app", Panes: panes(status)}}
	assert.Regexp(t, `^app[ -~]*\n(  %0 [ -~\x{fffd}]+\n){3}$`, table(t, workspaces))
	assert.Less(t, len(table(t, workspaces)), 3500)
	assert.NotContains(t, asJSON(t, workspaces), `\u001b`)
}

func TestAge(t *testing.T) {
	for seconds, want := range map[int]string{-9: "0s", 59: "59s", 60: "1m", 3599: "59m", 3600: "1h00m", 86399: "23h59m", 86400: "1d00h"} {
		assert.Equal(t, want, Age(now, now.Add(-time.Duration(seconds)*time.Second)))
	}
}
