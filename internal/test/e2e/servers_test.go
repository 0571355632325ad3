package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

// inPane runs shell text in a pane of its own, and returns what that printed. A real tmux keeps its sockets in the far home.
func (w *team) inPane(script string) string {
	w.t.Helper()
	_ = os.Remove(filepath.Join(w.far.Home, "said"))
	require.NoError(w.t, os.WriteFile(filepath.Join(w.far.Home, "script"), []byte(script), 0o600))
	w.tmux("new-window", "-d", "-c", w.far.Home, "TMUX_TMPDIR=$PWD sh script >saying 2>&1 </dev/null; echo end >>saying; mv saying said")
	w.until("the script has ended", func() bool { return w.farFile("said") != "" })
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(w.farFile("said")), "end"))
}

func TestAClearedEnvironmentStillReachesTheWorkspace(t *testing.T) {
	w := newRig(t).open("w", "box")
	assert.Equal(t, "a\nb\nw\nreal\nmine", w.inPane(`
		real() { TETHERMUX_REAL_TMUX=1 tmux -f /dev/null "$@"; }
		real new -d -s mine cat
		TMUX= tmux new -d -s a cat
		env -i TMUX_TMPDIR="$PWD" "$(command -v tmux)" new -d -s b cat
		tmux ls -F '#S'
		TMUX= tmux has -t =mine && echo real
		real ls -F '#S' \; kill-server`))
	handOvers := w.records(events("server"))
	require.Len(t, handOvers, 1)
	assert.NotEmpty(t, handOvers[0].Flag)
}

func TestAPrivateServerIsBehindTheGateAndShownWhenAsked(t *testing.T) {
	r := newRig(t)
	w := r.open("w", "box")
	town := []string{"-f", "/dev/null", "-S", r.far.Home + "/town"}
	w.tmux(append(town, "new", "-d", "-s", "a", `echo "$TMUX_PANE of $(tmux display -p '#S')"; exec cat`)...)
	w.split("cat")
	w.panesAre(2)
	assert.Equal(t, "w", w.tmux("ls", "-F", "#S"))
	assert.Equal(t, "%1", w.records(decisions("surface.create"))[0].SurfaceID)
	assert.Contains(t, w.ok(w.cli("ls", "--json")), `"server": "town"`)
	assert.NotContains(t, w.viewerText(), "%0 of a")

	w.ok(w.cli("attach", "w", "%1"))
	w.showing("%0 of a")
	assert.Equal(t, "a", w.ok(w.cli("tmux", "w", "--", "-L", "town", "ls", "-F", "#S")))
	assert.Contains(t, w.cli("tmux", "w", "--", "-L", "absent", "ls").stderr, "no private server absent")
	w.viewer("send-keys", "-t", w.showing("%0 of a"), "C-]", "c")
	w.panesAre(4)
	assert.Equal(t, "2", w.tmux(append(town, "display", "-p", "#{window_panes}")...))
	w.tmux(append(town, "kill-server")...)
	w.panesAre(2)
	assert.Contains(t, w.try(append(town, "ls")...).stderr, "no server running")
}

func TestAPrivateServersFileSeesTheTerminalOutside(t *testing.T) {
	r := newRig(t)
	assert.Equal(t, "vt100\nansi", r.open("w", "box").inPane(`
		echo 'set -g default-terminal ansi; run "echo \$TERM >terms"' >conf
		TERM=vt100 tmux -L town -f conf new -d cat \; run 'echo $TERM >>terms' \; kill-server
		cat terms`))
}

func TestASiblingWorkspaceIsRefusedOnRecord(t *testing.T) {
	r := newRig(t)
	other, w := r.open("other", "box"), r.open("w", "box")
	kill := " tmux -S " + other.show("%0", "socket_path") + " kill-pane -t " + other.split("cat")
	refusals := func(r audit.Record) bool { return r.Code == relay.CodeWorkspaceDenied }
	assert.Contains(t, w.inPane(kill), "reaches only its own")
	w.until("it is in the caller's log", func() bool { return len(w.records(refusals)) == 1 })
	assert.Contains(t, w.inPane("TETHERMUX_SOCKET="+kill), "reaches only its own")
	w.until("it is in the other's log", func() bool { return len(other.records(refusals)) == 1 })
	assert.Equal(t, "2", other.show("%0", "window_panes"))
}

func TestAPaneCannotDriveASiblingAsTheUser(t *testing.T) {
	r := newRig(t)
	other, w := r.open("other", "box"), r.open("w", "box")
	pane := other.split("cat")
	assert.Contains(t, w.inPane(r.tethermux+" ls local > /dev/null; "+r.tethermux+" tmux other -- kill-pane -t "+pane), "reaches only its own")
	w.until("it is on record", func() bool {
		return len(other.records(func(r audit.Record) bool { return r.Code == relay.CodeWorkspaceDenied })) == 1
	})
	assert.Equal(t, "2", other.show("%0", "window_panes"))
}

func TestARealClientIsToldWhyItFails(t *testing.T) {
	w := newRig(t).open("w", "box")
	done := w.run(nil, "", w.tmuxPath, "-S", w.show("%0", "socket_path"), "ls")
	assert.Equal(t, 1, done.status)
	assert.Contains(t, done.stderr, "a real tmux cannot talk to")
}

func TestAFarAttachStopsTypingWhenTheUserHasLeft(t *testing.T) {
	r := newRig(t)
	r.configure("[policy]\nwhen_detached = 'deny'")
	w := r.open("w", "box")
	w.tmux("new", "-d", "-s", "s", "-c", r.far.Home, "cat >typed")
	outside := r.start("version") // for a terminal on the host that is no pane
	r.viewer(append([]string{"respawn-pane", "-k", "-t", outside, "env", "-i", "TERM=xterm", "sh", "-c", `"$@"; exec cat`, "sh"},
		w.bin+"/tmux", "-S", w.show("%0", "socket_path"), "attach", "-t", "s")...)
	r.until("it is attached", func() bool { return len(w.records(decisions("surface.send_text"))) == 1 })
	r.viewer("send-keys", "-t", outside, "before", "Enter")
	r.until("it types", func() bool { return r.farFile("typed") == "before\n" })

	r.viewer("send-keys", "-t", w.lead, "C-]", "d")
	r.exits(w.lead, 0)
	r.until("the daemon knows", func() bool { return w.try("send-keys", "-t", "%0", "").status == 1 })
	r.viewer("send-keys", "-t", outside, "after", "Enter")
	r.showing("when_detached")
	assert.Equal(t, "before\n", r.farFile("typed"))
	w.ok(w.cli("kill", "w"))
}

func TestSessionManagersBuildInTheWorkspace(t *testing.T) {
	for tool, script := range map[string]string{
		"tmuxp": `printf 'session_name: p\nwindows:\n- window_name: code\n  panes: [cat, cat]\n' >p.yaml
			LANG=C.UTF-8 tmuxp load -d p.yaml >/dev/null`,
		"tmuxinator": `printf 'name: p\nattach: false\nwindows:\n- code:\n    panes: [cat, cat]\n' >p.yml
			tmuxinator start -p p.yml --suppress-tmux-version-warning=true >/dev/null`,
	} {
		t.Run(tool, func(t *testing.T) {
			testrig.Tool(t, tool)
			w := newRig(t).open("w", "box")
			assert.Empty(t, w.inPane(script))
			assert.Equal(t, "code 2", w.tmux("list-windows", "-t", "p", "-F", "#W #{window_panes}"))
		})
	}
}

func TestACallKeepsTheRealServerThatItsTMUXNames(t *testing.T) {
	w := newRig(t).open("w", "box")
	assert.Equal(t, "theirs", w.inPane(`
		TMUX=$PWD/s,0,0; export TMUX
		tmux -f /dev/null new -d -s theirs cat
		tmux -S "$PWD/s" has && tmux ls -F '#S' \; kill-server`))
}
