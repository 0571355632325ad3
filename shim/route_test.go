package shim

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim/internal/lang"
)

// from runs a line as a pane, and returns all that it printed.
func (h *fakeHost) from(caller relay.SurfaceID, line string) string {
	out, errs, _ := h.invoke(h.t.Context(), shimapi.Invocation{Caller: caller, Argv: []string{"if", "-F", "1", line}})
	return strings.TrimSuffix(out+errs, "\n")
}

func (h *fakeHost) routed(route wire.Route, words string) (said string, status int) {
	out, errs, status := h.invoke(h.t.Context(), shimapi.Invocation{Route: &route, Argv: strings.Fields(words)})
	return strings.TrimSuffix(out+errs, "\n"), status
}

func TestTheDefaultTargetFollowsOnlyTheCallersOwnFocus(t *testing.T) {
	const which = "display -p '#D'"
	h := populated(t)
	for _, line := range []string{"selectp -t %1", "selectw -t :1", "splitw cat", "killp", "neww cat"} {
		h.from(0, line)
		assert.Equal(t, h.tmux("display", "-p", "-t", "main:", "#D"), h.from(0, which), line)
		assert.NotEqual(t, "%0", h.from(0, which), line)
		assert.Equal(t, "%1", h.from(1, which), "another caller is not redirected")
	}
	h.from(1, "selectw -t :1")
	assert.Equal(t, "%0", h.from(0, which), "another pane has moved the focus")

	h.from(0, "splitw cat")
	h.terminals[0].info.Typed = time.Now().Add(time.Second)
	assert.Equal(t, "%0", h.from(0, which), "the user has typed into the caller")
}

func TestWhichServerGetsACall(t *testing.T) {
	const tmux, real, main, private = "/real/tmux", "real", "main", "private"
	running := wire.Route{Unnamed: true, Real: tmux, Answers: true}
	for _, c := range []struct {
		route  wire.Route
		policy authz.OtherServers
		words  string
		want   string
	}{
		{wire.Route{Unnamed: true, Real: tmux}, "", "new -d", main},
		{running, "", "new -d -s theirs ; has -t theirs", main},
		{running, "", "has -t main", main},
		{running, "", "has -t nobodys", main},
		{running, "", "has -t theirs", real},
		{running, "", "attach", real},
		{wire.Route{Unnamed: true, Real: tmux, Forced: true}, "", "ls", real},
		{wire.Route{}, "", "-f /dev/null new -d", private},
		{wire.Route{Real: tmux}, "", "new -d", real},
		{wire.Route{Real: tmux}, authz.ServersWorkspace, "-f /dev/null new -d", private},
		{wire.Route{Real: tmux, Answers: true}, authz.ServersWorkspace, "new -d", real},
	} {
		h := newHost(t)
		h.policy.OtherServers = c.policy
		c.route.Socket = "/tmp/x"
		h.routed(c.route, c.words)
		_, status := h.routed(c.route, c.words)
		got := main
		if status == shimapi.HandOver {
			got = real
		} else if len(h.servers.private) > 0 {
			got = private
		}
		assert.Equal(t, c.want, got, "%+v", c)
		assert.Equal(t, got != main, len(h.entries) == 1, "on record once: %+v", c)
	}
}

func TestTheLifeOfAPrivateServer(t *testing.T) {
	h := populated(t)
	conf := filepath.Join(t.TempDir(), "conf")
	require.NoError(t, os.WriteFile(conf, []byte("set -g base-index 5\nkillp -t %9\n"), 0o600))
	town := func(words string) string {
		said, _ := h.routed(wire.Route{Socket: "/tmp/town"}, words)
		return said
	}
	assert.Equal(t, "error connecting to /tmp/town (No such file or directory)", town("ls"))
	assert.Equal(t, "$0@0%0/5", town("-f "+conf+" new -d -P -F #{session_id}#{window_id}#D/#I cat"))
	assert.Equal(t, "%1", town("splitw -t %0 -P -F #D cat"))
	assert.Equal(t, "0", h.tmux("show", "-gv", "base-index"))
	assert.Equal(t, "%1", h.terminals[5].process.Pane)
	assert.Equal(t, "/tmp/town", h.terminals[5].process.Socket)

	town("send -t %1 x")
	assert.EqualValues(t, 5, h.requests[len(h.requests)-1].Surface, "the gate gets the workspace's id")
	described, _ := h.Describe(5)
	assert.Equal(t, "town", described.Server)
	assert.EqualValues(t, firstPrivateWindow, described.Window)
	assert.Len(t, h.Changes(true).Panes, 6)

	h.Exited(4, 1, shimapi.Exit{})
	require.NoError(t, h.Kill(5))
	assert.Equal(t, "no server running on /tmp/town", town("ls"))

	town("-f /dev/null start ; set -g exit-empty off")
	assert.Empty(t, town("ls"))
	assert.Empty(t, town("kill-server"))
	assert.Empty(t, h.servers.private)
}

func TestPaneScopeCoversWhatPanesShare(t *testing.T) {
	for _, line := range []string{
		"set -s command-alias[9] ls=killp", "set -g default-command x", "set default-shell /bin/sh", "setw synchronize-panes",
		"set -gu @x", "set -p -t %0 @x 1", "set-hook -g after-list-panes ls", "setenv -g A 1", "setenv A 1", "A=1",
		"setb -b lead x", "setb -ab lead x", "deleteb -b lead", "setb -b lead -n other", "capturep -b lead", "pasteb -d -b lead",
		"selectp -m", "selectp -t %0 -P bg=red", "renamew x", "rename x", "movew -t :7", "swapw -t :1", "neww -k -t :1",
		"attach -c /", "display -I -t %0",
	} {
		h := populated(t)
		h.policy.PaneScope = authz.ScopeDescendants
		h.from(0, "setb -b lead text")
		assert.Contains(t, h.from(1, line), "pane_scope does not let %1", line)
		require.Len(t, h.entries, 1, line)
		assert.Equal(t, relay.CodeSurfaceDenied, h.entries[0].Denial.Code)
		assert.NotContains(t, h.from(0, line), "pane_scope", line)
	}
}

func TestWhatATeammateMaySetDoesNotSteerTheLead(t *testing.T) {
	h := populated(t)
	h.from(1, "set -s command-alias[9] 'has=killp -t %2'") // before the policy came
	h.policy.PaneScope = authz.ScopeDescendants
	assert.Empty(t, h.from(1, "setb mine ; set-hook -p pane-died 'display -p leaked ; splitw x' ; set -p @run 'send -t %0 x'"))
	assert.Equal(t, "text", h.from(0, "has ; showb"))
	assert.False(t, h.terminals[2].closed)

	out, _, _ := h.invoke(t.Context(), shimapi.Invocation{Env: []string{"KEY=1"}, Argv: []string{"set-hook", "-R", "-t", "%1", "pane-died"}})
	assert.Empty(t, out)
	assert.NotContains(t, h.terminals[4].process.Inherited, "KEY=1")
	h.from(0, "set-hook -R -t %1 @run")
	assert.EqualValues(t, 1, h.caller)
}

func TestWhatRanIsOnRecord(t *testing.T) {
	h := populated(t)
	h.source("set -g default-command dflt ; splitw -d -c usr ; respawnp -k -t %4")
	h.call(relay.MethodSplit, `"surface_id":"%0"`)
	for i, dir := range []string{"/usr", "/usr", "/"} {
		assert.Contains(t, string(relay.Encode(h.requests[i])), `"command":["dflt"],"working_directory":"`+dir+`"`)
	}
	file := filepath.Join(t.TempDir(), "saved")
	h.from(0, "saveb "+file+" ; run false")
	require.Len(t, h.entries, 2)
	assert.Equal(t, "4 bytes to "+file, h.entries[0].Detail)
	assert.Equal(t, 1, *h.entries[1].Status)

	h.source("pipep hang")
	h.denied = []relay.Method{relay.MethodRunShell}
	assert.Equal(t, "denied by policy", h.fails("pipep"))
	assert.Equal(t, "1", h.tmux("display", "-p", "#{pane_pipe}"))
}

func TestARespawnOutlivesItsDirectory(t *testing.T) {
	h, dir := newHost(t), t.TempDir()
	h.tmux("splitw", "-c", dir, "cat")
	require.NoError(t, os.Remove(dir))
	h.tmux("respawnp", "-k", "-t", "%1")
	assert.Equal(t, "/", h.terminals[1].process.Dir)
}

func TestABackgroundCommandMayScheduleItselfForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.source(`set -g @again 'send x ; run -b -d 1 -C "#{@again}"' ; run -C '#{@again}'`)
		time.Sleep(500*time.Second + time.Millisecond)
		h.Close()
		assert.Len(t, h.terminals[0].typed, 501)
	})
}

func TestOversizedInputIsRefusedByItsLimit(t *testing.T) {
	h, file := newHost(t), filepath.Join(t.TempDir(), "big")
	require.NoError(t, os.WriteFile(file, []byte(strings.Repeat("a;", lang.MaxWords)), 0o600))
	assert.Contains(t, h.from(0, "source "+file), "too many words")
	require.NoError(t, os.Truncate(file, maxInput+1))
	assert.Equal(t, file+": too large (the limit is 256 MiB)", h.fails("loadb", file))
	assert.Equal(t, file+": too large (the limit is 16 MiB)", h.fails("source", file))
	assert.Equal(t, "/dev/zero: too large (the limit is 16 MiB)", h.fails("source", "/dev/zero"))
	assert.Zero(t, bytesReading.Load())
}

func TestAppendingAllocatesInProportion(t *testing.T) {
	for _, line := range []string{"setb -ab b 0123456789012345678901234567890123456789\n", "set-hook -ga alert-bell ls\n"} {
		allocated := func(n int) float64 {
			h := newHost(t)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			h.source(strings.Repeat(line, n))
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		assert.Less(t, allocated(8000)/allocated(2000), 6.0, line)
	}
}
