package e2e

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
)

func TestTeammateRunsFarAndShowsNear(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.tmux("split-window", "-d", "-t", "%0", "-h", "-l", "70%", "-P", "-F", "#{pane_id}", "--", "cat")
	w.tmux("set-option", "-p", "-t", pane, "pane-border-style", "fg=blue")
	w.tmux("select-pane", "-t", pane, "-T", "reviewer")
	w.tmux("respawn-pane", "-k", "-t", pane, "--", `API_TOKEN=hunter2hunter2 sh -c 'echo "mate is $SIDE"; PS1= exec sh'`)

	local := w.showing("mate is far")
	w.until("title, colour and width are mirrored", func() bool {
		return w.viewer("display-message", "-p", "-t", local, "#{pane_title} #{E:pane-border-style} #{e|>:#{pane_width},130}") == "reviewer fg=blue 1"
	})
	assert.Equal(t, "1", w.viewer("display-message", "-p", "-t", w.lead, "#{pane_active}"), "the lead keeps the focus")

	w.viewer("resize-pane", "-t", local, "-x", "61")
	w.until("the PTY has its viewer's size", func() bool { return w.show(pane, "pane_width") == "61" })
	w.viewer("send-keys", "-t", local, "stty size | sed 's/.* /cols=/'", "Enter")
	w.showing("cols=61")

	respawns := w.records(decisions("surface.respawn"))
	require.Len(t, respawns, 1)
	assert.Equal(t, []string{audit.Allow, audit.ByProxy, pane}, []string{respawns[0].Decision, respawns[0].DecidedBy, respawns[0].SurfaceID})
	assert.Contains(t, strings.Join(respawns[0].Bridge, " "), "ssh-pty-attach --socket")
	assert.NotContains(t, strings.Join(respawns[0].Bridge, " "), "mate")
	assert.NotContains(t, w.ok(w.cli("audit", "w", "--json")), "hunter2")
	w.ok(w.cli("audit", "w", "--verify"))

	w.tmux("kill-pane", "-t", pane)
	w.panesAre(1)
	w.viewer("send-keys", "-t", w.lead, "exit 7", "Enter")
	w.exits(w.lead, 7)
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
	assert.Equal(t, "[]", w.ok(w.cli("ls", "--json")))
}

func TestRespawnKeepsThePaneAndReplays(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("echo run >> runs; exec cat")
	w.until("it ran", func() bool { return w.farFile("runs") == "run\n" })
	first := number(t, w.show(pane, "pane_pid"))
	assert.Equal(t, 1, w.try("respawn-pane", "-t", pane).status, "a live pane needs -k")
	w.tmux("respawn-pane", "-k", "-t", pane)
	w.until("it ran again, in its directory", func() bool { return w.farFile("runs") == "run\nrun\n" && !alive(first) })

	w.tmux("set-option", "-p", "-t", pane, "remain-on-exit", "on")
	w.tmux("respawn-pane", "-k", "-t", pane, "echo; echo last words; exit 3")
	w.until("the pane is dead", func() bool { return w.show(pane, "pane_dead_status") == "3" })
	w.showing("last words")
	assert.Contains(t, w.ok(w.cli("ls")), "dead (status 3)")
	w.panesAre(2)
}

func TestOverlappingSplitsAllShow(t *testing.T) {
	w := newRig(t).open("w", "box")
	var calls sync.WaitGroup
	for range 12 {
		calls.Go(func() { assert.Zero(t, w.try("split-window", "-d", "echo here; exec cat").status) })
	}
	calls.Wait()
	w.panesAre(13)
	assert.Len(t, w.records(decisions("surface.split")), 12)
}

func TestPaneWithoutAProcessCloses(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("")
	w.panesAre(2)
	w.tmux("kill-pane", "-t", pane)
	w.panesAre(1)
}

func TestLeadsTerminalTakesOver(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.split("echo survivor; read -r line; exit 9")
	w.showing("survivor")
	w.viewer("send-keys", "-t", w.lead, "exit 4", "Enter")
	w.showing("The lead exited with status 4")
	w.viewer("send-keys", "-t", w.lead, "C-c")
	w.panesAre(1)
	assert.Equal(t, w.lead, w.showing("survivor"))
	w.viewer("send-keys", "-t", w.lead, "Enter")
	w.exits(w.lead, 4)
}

func TestClosingEndsWhatIgnoresTheHangUp(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("trap '' HUP TERM; sleep 600 & echo $! > stubborn; wait")
	w.until("it runs", func() bool { return strings.HasSuffix(w.farFile("stubborn"), "\n") })
	w.ok(w.cli("kill", "w", pane))
	w.until("it ends", func() bool { return !alive(number(t, w.farFile("stubborn"))) })
	w.ok(w.cli("kill", "w"))
	assert.Len(t, w.records(events(audit.Ended)), 1, "kill returns when the end is on record")
	w.panesAre(1)
}

func TestPipedOutputIsWhole(t *testing.T) {
	r := newRig(t)
	done := r.run(r.env, "piped\n", append([]string{r.tethermux},
		r.ssh("w", "box", "--viewer", "none", "--", "sh", "-c", `read -r word; seq 100000; echo "$word $SIDE"; exit 3`)...)...)
	assert.Equal(t, 3, done.status, done.stderr)
	assert.True(t, strings.HasSuffix(done.stdout, "\n99999\n100000\npiped far"))
	assert.GreaterOrEqual(t, strings.Count(done.stdout, "\n"), 100000)
}

func TestFailuresNameACauseAndANextStep(t *testing.T) {
	r := newRig(t)
	running := r.open("running", "box", "--detach")
	r.far.WAN.Down()
	for name, test := range map[string]struct {
		args   []string
		status int
		want   string
	}{
		"unreachable":       {r.ssh("a", "wan", "--detach"), 255, "wan"},
		"no directory":      {r.ssh("b", "box", "--detach", "-C", "/no/such"), 1, "/no/such"},
		"no program":        {r.ssh("c", "box", "--detach", "--", "no-such-program"), 1, "no-such-program"},
		"second command":    {r.ssh("running", "box", "--detach", "--", "true"), 1, "tethermux attach running"},
		"name is taken":     {[]string{"local", "--name", "running", "--detach"}, 1, "belongs to a workspace on box"},
		"unknown workspace": {[]string{"attach", "nobody"}, 1, "no workspace named nobody"},
		"unknown pane":      {[]string{"kill", "running", "%9"}, 1, "%9"},
		"not a pane":        {[]string{"kill", "running", "x"}, 1, "has no pane x"},
		"no log":            {[]string{"audit", "nobody"}, 1, "no audit log"},
		"forgotten dashes":  {r.ssh("d", "box", "ls"), 2, "after `--`"},
	} {
		t.Run(name, func(t *testing.T) {
			done := r.cli(test.args...)
			assert.Equal(t, test.status, done.status)
			assert.Contains(t, done.stderr, test.want)
			assert.Regexp(t, `(?m)^tethermux: .+\nhint: .+\n\z`, done.stderr)
		})
	}
	folders, err := filepath.Glob(r.home + "/.local/state/tethermux/[^.]*")
	require.NoError(t, err)
	assert.Len(t, folders, 1, "a failed launch leaves no state")

	failed := running.try("split-window", "-d", "--", "/no/such/program", "x")
	assert.Equal(t, 1, failed.status)
	assert.Contains(t, failed.stderr, "/no/such/program")
	assert.Equal(t, "%0", running.tmux("list-panes", "-F", "#{pane_id}"))
}

func TestTypedLineIsNotCutByTheTerminal(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("exec cat > typed")
	line := strings.Repeat("0123456789", 3000)
	w.tmux("send-keys", "-t", pane, line, "Enter")
	w.until("all of it arrives", func() bool { return w.farFile("typed") == line+"\n" })
}

func TestQueryGetsOneAnswerWithOrWithoutAViewer(t *testing.T) {
	w := newRig(t).open("w", "box")
	ask := func(file string) {
		pane := w.split(`stty raw -echo; echo asking; read -r go; printf '\033[H\033[6nasked'; exec cat > ` + file)
		w.until("it waits", func() bool { return strings.Contains(w.tmux("capture-pane", "-p", "-t", pane), "asking") })
		if file == "attached" {
			w.showing("asking")
		}
		w.tmux("send-keys", "-t", pane, "C-j")
		if file == "attached" { // a second answer, from the local terminal, would come before this key
			w.viewer("send-keys", "-t", w.showing("asked"), ".")
		} else {
			w.until("it has asked", func() bool { return w.farFile(file) != "" })
			w.tmux("send-keys", "-t", pane, ".")
		}
		w.until("the key arrives", func() bool { return strings.HasSuffix(w.farFile(file), ".") })
		assert.Equal(t, "\x1b[1;1R.", w.farFile(file))
	}
	ask("attached")
	w.detach()
	ask("detached")
}
