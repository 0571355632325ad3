package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
)

// standIn leaves a note of its conversation as Claude Code does, makes as many calls as it is told to, and stays.
const standIn = `#!/bin/sh
id=00000000-0000-0000-0000-$(printf %012d $$)
mkdir -p "$CLAUDE_CONFIG_DIR/sessions" "$CLAUDE_CONFIG_DIR/projects/p"
echo '{"sessionId":"'$id'"}' > "$CLAUDE_CONFIG_DIR/sessions/$$.json"
for n in $(seq "$1"); do
  echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t'$n'","name":"Bash","input":{"command":"TOKEN=canary make '$n'"}}]}}'
  echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t'$n'"}]},"permissionDecision":{"decision":"accept","source":"user_temporary"}}'
done >> "$CLAUDE_CONFIG_DIR/projects/p/$id.jsonl"
exec cat
`

// agentCommand returns shell text that runs a stand-in for Claude Code, under a config folder of its own.
func (w *team) agentCommand(calls int) string {
	path := filepath.Join(w.far.Home, "stand-in")
	require.NoError(w.t, os.WriteFile(path, []byte(standIn), 0o700))
	return fmt.Sprintf("CLAUDE_CONFIG_DIR=%s/elsewhere %s %d", w.far.Home, path, calls)
}

func TestCallsOfAnAgentTypedByHandAreOnRecordWhileDetached(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.detach()
	w.ok(w.cli("send", "w", "lead", w.agentCommand(2)))
	called, ran := w.onRecord(audit.Called, 2)[0], w.onRecord(audit.Ran, 2)[0]
	assert.Equal(t, []string{"%0", "lead", "Bash", "TOKEN=[redacted] make 1"}, []string{called.SurfaceID, called.Agent, called.Tool, called.Input})
	assert.Equal(t, []string{called.RequestID, "person"}, []string{ran.RequestID, ran.ApprovedBy})
	assert.Empty(t, w.run(w.env, "", "grep", "-r", "canary", w.home+"/.local/state", w.far.Home+"/.local/state").stdout)

	w.attach()
	w.onRecord(audit.Connect, 2)
	w.onRecord(audit.Called, 2)
	w.start("audit", "w")
	w.showing("[allowed by a person] Bash TOKEN=[redacted] make 2")
}

// The run is in a session of its own, where no search of the pane's processes finds it.
func TestARunThatAScriptStartsIsOnRecordFromItsCallOfTmux(t *testing.T) {
	w := newRig(t).open("w", "box")
	run := strings.Replace(standIn, "\nid=", "\ntmux display-message -p '#{session_name}:#{window_id}.#{pane_id}'\nid=", 1)
	require.NoError(t, os.WriteFile(w.far.Home+"/run", []byte(run), 0o600))
	require.NoError(t, os.Symlink("/bin/sh", w.far.Home+"/claude"))
	pane := w.split(`CLAUDE_CONFIG_DIR=~/elsewhere setsid -fw ~/claude ~/run 1 -p`)
	called := w.onRecord(audit.Called, 1)[0]
	assert.Equal(t, []string{pane, "TOKEN=[redacted] make 1"}, []string{called.SurfaceID, called.Input})
}

func TestAFloodOfCallsStopsNothingAndPushesNothingOut(t *testing.T) {
	r := newRig(t)
	r.configure("audit.max_bytes = 20000")
	w := r.open("w", "box")
	w.split(w.agentCommand(2000))
	w.until("calls are left out", func() bool { return len(w.records(events(audit.Gap))) > 0 })
	w.split("cat")
	w.detach()

	var calls, leftOut int
	for _, record := range w.records(func(audit.Record) bool { return true }) {
		var n int
		_, _ = fmt.Sscanf(record.Flag, "%d records of agents", &n) // Other records have no such flag.
		leftOut += n
		if record.Event == audit.Tool {
			calls++
		}
	}
	assert.Positive(t, calls)
	assert.Positive(t, leftOut)
	assert.Contains(t, w.cli("audit", "w", "--verify").stdout, "records 1 to")
}

func TestAFullLogRefusesEveryRequestUntilItHasRoom(t *testing.T) {
	r := newRig(t)
	r.configure("audit.max_bytes = 4096")
	w := r.open("w", "box")
	w.until("a shell command is refused", func() bool {
		return strings.Contains(w.try("run-shell", "true "+strings.Repeat("x", 1000)).stderr, "audit log is full")
	})
	w.showing("the audit log is full")
	w.configure("")
	w.until("it is allowed again", func() bool { return w.try("run-shell", "true").status == 0 })
	assert.Contains(t, w.ok(w.cli("audit", "w", "--verify")), "records 1 to")
}

func TestFollowKeepsUpWithADetachedTeamAndLetsItAttach(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.detach()
	pane := w.split("cat")
	w.start("audit", "w", "--follow")
	w.showing(pane + ": cat")
	w.tmux("send-keys", "-t", pane, "while away")
	w.showing("while away")
	w.attach()
	w.onRecord(audit.Connect, 2)
	w.tmux("send-keys", "-t", "%0", "# back again")
	w.showing("to lead: # back again")
	assert.Len(t, w.records(decisions("surface.send_text")), 2)
	assert.Empty(t, w.records(func(r audit.Record) bool { return r.Flag != "" }))
}

func TestAnyConnectionDeliversASavedPolicy(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("cat")
	w.detach()
	for i, command := range [][]string{{"read", "w", pane}, {"status"}, {"audit", "w"}, {"ls", "-F", w.far.Config, "box"}} {
		w.configure([]string{"policy.deny_methods = ['surface.send_text']", ""}[i%2])
		w.ok(w.cli(command...))
		assert.Equal(t, 1-i%2, w.try("send-keys", "-t", pane, "x").status, command)
	}
	policies, typed := w.onRecord(audit.NewPolicy, 4), w.records(decisions("surface.send_text"))
	for i := range policies {
		assert.Equal(t, policies[i].Policy, typed[i].Policy)
	}
	assert.NotEqual(t, typed[0].Policy, typed[1].Policy)
	w.attach()
	w.panesAre(2)
	assert.Empty(t, w.records(func(r audit.Record) bool { return r.Flag != "" }))
}

func TestWhatTheUserChangesIsOnRecordAsTheirs(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("cat")
	w.ok(w.cli("tmux", "w", "--", "list-panes", ";", "show", "-g"))
	w.ok(w.cli("tmux", "w", "--", "list-panes", ";", "setenv", "-g", "TOKEN", "canary"))
	w.ok(w.cli("kill", "w", pane))
	w.detach()
	w.ok(w.cli("kill", "w"))
	var acts []string
	for _, r := range w.records(func(r audit.Record) bool { return r.Caller == audit.User }) {
		acts = append(acts, strings.Join(append([]string{string(r.Method), r.SurfaceID}, r.Argv...), " "))
	}
	assert.Equal(t, []string{"workspace.tmux  list-panes ; setenv -g TOKEN [redacted]", "workspace.kill %1", "workspace.kill "}, acts)
}

func TestTextTypedThroughAnAttachOnTheHostIsOnRecord(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.tmux("new-session", "-d", "-s", "inner", "echo inner ready; exec cat")
	outer := w.split("TMUX= tmux attach -t inner")
	w.until("it is attached", func() bool { return strings.Contains(w.tmux("capture-pane", "-p", "-t", outer), "inner ready") })
	for _, keys := range []string{"TOKEN=", "canary make", "\r"} {
		w.ok(w.cli("send", "w", outer, "--no-enter", keys))
	}
	w.until("the line is on record", func() bool {
		return len(w.records(func(r audit.Record) bool {
			return r.Caller == outer && strings.Contains(string(r.RawParams), `TOKEN=[redacted] make`)
		})) == 1
	})
}
