package daemon

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/far/agents"
	"tethermux/internal/far/execs"
	"tethermux/internal/far/keeper"
	"tethermux/internal/far/login"
	"tethermux/internal/far/pane"
	"tethermux/internal/far/saved"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/keepertest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

// pinnedWorkspace is what the workspace's store has, with every field set.
type pinnedWorkspace struct {
	origin   origin
	settings settings
	lead     leadState
	closed   []wire.Pane
	screens  []wire.LastScreen
	prompts  map[relay.SurfaceID]*prompt
	warnings []string
	missed   []alert.Alert
}

func newPinnedWorkspace() pinnedWorkspace {
	status := agentstate.Status{
		State: agentstate.Done, Kind: "permission", Message: "message", Since: 1, Change: 2, Exited: true, Relayed: true,
		Prompt: &agentstate.Prompt{ID: "p1", Tool: "Bash", Input: "ls", Choices: []string{"Yes"}, Pane: 3, Detail: "detail"},
	}
	rules := wire.Rules{
		Policy: authz.Policy{
			MaxPanes: 1, CallsPerSecond: 2, DenyMethods: []relay.Method{relay.MethodSplit}, PaneScope: "descendants", Clipboard: "off",
			WhenDetached: "deny", OtherServers: "real", OpenURLs: "ask", OpenHosts: []string{"example.com"}, Uploads: "images",
			AnswerPrompts: "any", Sandbox: []string{"bwrap"},
		},
		PolicyID: "policy", Setter: "laptop", Redact: redact.Rules{Patterns: []string{"secret"}, TypedLength: true}, NoTools: true, Reads: true,
		Notify:  alert.Rules{On: []agentstate.State{agentstate.Blocked}, HostCommand: []string{"phone"}, HostAfter: time.Minute, Host: "box"},
		Machine: "desktop", EndAlerts: true,
	}
	return pinnedWorkspace{
		origin: origin{
			id: "id", name: "w", socket: "/s", workspace: "ws", term: "xterm", env: []string{"A=\xff"}, headless: true,
			limits: login.Limits{Umask: new(0o27), Resources: []login.Limit{{Resource: 7, Soft: 1024, Hard: 4096}}},
		},
		settings: settings{
			Rules: rules, NearOn: []agentstate.State{agentstate.Done}, Proxy: "proxy", Debug: true, BinDirs: []string{"/bin"},
			Release:   wire.Release{Version: "1.2.3", Commit: "abc", Time: 4},
			Successor: &successor{Program: "/bin/next", Release: wire.Release{Version: "1.2.4"}},
		},
		lead: leadState{
			purpose: wire.Purpose{Kind: "claude", Dir: "/src"}, pane: 2, configDir: "/c", failed: true, failure: "fell", status: 3,
			successor: new(relay.SurfaceID(4)),
		},
		closed: []wire.Pane{{
			ID: 1, Window: 2, Beside: 3, Direction: relay.Right, Server: "server", Popup: true, BorderStyle: "fg=red", ActiveBorderStyle: "fg=blue",
			WindowStyle: "bg=black", Title: "title", Command: "sh", Started: 4, Active: 5, Dead: true, Status: 6, Lead: true, Name: "name",
			Agent: status, Dir: "/dir", Branch: "main", Memory: 7, Shown: true,
		}},
		screens:  []wire.LastScreen{{Pane: 1, Name: "name", Lead: true, Status: new(2), Text: strings.Repeat("text ", 300)}},
		prompts:  map[relay.SurfaceID]*prompt{1: {open: "Bash", change: 2}},
		warnings: []string{"warning"},
		missed:   []alert.Alert{{Pane: 1, Name: "name", Status: status, HostProgram: "/bin/host", AttendedUntil: time.Unix(1e9, 0).UTC()}},
	}
}

func TestThePinnedWorkspaceIsLoaded(t *testing.T) {
	want := newPinnedWorkspace()
	// A lead with loginShell set too would not show it changing places with failed.
	shell := leadState{loginShell: true}
	testrig.Filled(t, []any{want, shell}, "daemon.prompt.rate", "daemon.prompt.skipped", "authz.Rate")
	open := func(keeper saved.Keeper) *Daemon {
		m, err := openMemory(keeper)
		require.NoError(t, err)
		panes := &pane.Set{Agents: agents.NewSet(nil, nil)}
		return &Daemon{memory: m, uplink: &uplink{}, alerts: &alerts{queue: alert.NewQueue()}, panes: panes}
	}
	today := keepertest.Stores{}
	d := open(today)
	transcripts := archive.Save(nil, nil, func(a *archive.Archive) {
		count, id := 1, 7
		archive.Int(a, &count, &id)
		a.String(new("/t.jsonl"))
	})
	require.NoError(t, archive.Load(transcripts, nil, d.panes.Agents.ArchiveClosed))
	d.closed.panes, d.lastScreens.kept, d.prompts.panes = want.closed, want.screens, want.prompts
	d.uplink.warnings, d.alerts.missed = want.warnings, want.missed
	waiting := alert.Alert{Pane: 5, Status: agentstate.Status{State: agentstate.Done}}
	d.alerts.queue.Retry(waiting)
	d.alerts.followUps = map[relay.SurfaceID]*time.Timer{6: nil}
	d.saveRecent()
	d.memory.change(func(s *settings) { *s = want.settings })
	d.memory.workspace.Write(saved.Archived(originKey, want.origin.archive), saved.Archived(leadKey, want.lead.archive))
	d.memory.gate.Write(saved.Change{Key: deedsKey, Value: []byte("deeds")})
	d.memory.model.Save(shell.archive)

	for _, keeper := range today.AndPinned(t, "workspace-1.json") {
		d := open(keeper)
		require.NoError(t, d.memory.recent.Load(d.archiveRecent))
		got := pinnedWorkspace{closed: d.closed.panes, screens: d.lastScreens.kept, prompts: d.prompts.panes, warnings: d.uplink.warnings, missed: d.alerts.missed}
		for key, fields := range map[string]func(*archive.Archive){originKey: got.origin.archive, settingsKey: got.settings.archive, leadKey: got.lead.archive} {
			_, err := d.memory.workspace.Load(key, fields)
			require.NoError(t, err)
		}
		assert.Equal(t, want, got)
		assert.EqualExportedValues(t, []alert.Alert{waiting}, d.alerts.queue.Waiting())
		assert.Equal(t, []relay.SurfaceID{6}, d.alerts.toFollow)
		assert.Equal(t, transcripts, archive.Save(nil, nil, d.panes.Agents.ArchiveClosed))
		assert.Equal(t, "deeds", string(d.memory.gate.Get(deedsKey)))
		var gotShell leadState
		require.NoError(t, d.memory.model.Load(gotShell.archive))
		assert.Equal(t, shell, gotShell)
	}
}

func TestAnExecsJobKeepsItsNameInTheKeeper(t *testing.T) { assert.Equal(t, "exec-", execs.KeyPrefix) }

func TestTheGreetingNeverChanges(t *testing.T) {
	release := wire.Release{Version: "1.10.0-rc1", Commit: "abc", Time: 5}
	assert.Equal(t, "tethermux\t2\t/bin/host\t1.10.0-rc1 abc 5\tno\n", string(keeper.Greeting{Protocol: 2, Program: "/bin/host", Release: release.Text(), Refusal: "no"}.Line()))
	assert.True(t, release.After(wire.ParseRelease("1.9.0 def 6")))
	assert.True(t, release.After(wire.ParseRelease("1.10.0 def 4")))
	assert.False(t, release.After(release))
}
