package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/listing"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
)

// reporter is a named pane that prints what the test writes to it.
type reporter struct {
	*team
	id   string
	pipe *os.File
}

func (w *team) reporter(name string) *reporter {
	w.t.Helper()
	path := filepath.Join(w.far.Home, w.name+"-"+name)
	w.ok(w.run(w.env, "", "mkfifo", path))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { pipe.Close() })
	a := &reporter{team: w, pipe: pipe, id: w.split("echo I am " + name + "; exec cat " + path)}
	w.tmux("select-pane", "-t", a.id, "-T", name)
	return a
}

func (a *reporter) report(state agentstate.State, message string) {
	_, err := fmt.Fprintf(a.pipe, "\x1b]0;own title\a\x1b]7501;state=%s:kind=permission:msg=%s\a", state, base64.StdEncoding.EncodeToString([]byte(message)))
	require.NoError(a.t, err)
}

// becomes reports a state, and waits until the daemon has it.
func (a *reporter) becomes(state agentstate.State, message string) {
	a.t.Helper()
	a.report(state, message)
	a.ok(a.cli("wait", a.name, a.id, "--until", string(state)))
}

func (r *rig) status(args ...string) (workspaces []listing.Workspace) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.ok(r.cli(append(args, "--json")...))), &workspaces))
	return workspaces
}

func TestStatusCoversAttachedDetachedAndUnreachableTeams(t *testing.T) {
	r := newRig(t)
	away := r.open("away", "wan")
	builder := away.reporter("builder")
	away.detach()
	here := r.open("here", "box")
	here.reporter("tester").becomes(agentstate.Working, "")
	here.showing("I am tester")
	builder.becomes(agentstate.Blocked, "approve Bash: GH_TOKEN=CANARY make")

	workspaces := r.status("status")
	require.Len(t, workspaces, 2)
	pane := workspaces[0].Panes[1]
	assert.Equal(t, []string{"away", "detached", "builder", "own title"}, []string{workspaces[0].Name, workspaces[0].State, pane.Name, pane.Title})
	assert.Equal(t, listing.Agent{
		State: "blocked", Since: pane.Agent.Since, Kind: "permission", Message: "approve Bash: GH_TOKEN=[redacted] make",
		Prompt: &agentstate.Prompt{ID: pane.Agent.Prompt.ID, Tool: "Bash", Choices: []string{}, Pane: 1},
	}, pane.Agent)
	assert.False(t, pane.Shown)
	assert.Equal(t, "attached", workspaces[1].State)
	assert.Equal(t, agentstate.Unknown, workspaces[1].Panes[0].Agent.State)
	assert.True(t, workspaces[1].Panes[1].Shown)
	assert.Regexp(t, `(?s)blocked +\w+ +away +builder .*approve Bash.*working +\w+ +here +tester`, r.ok(r.cli("status")))
	assert.Contains(t, r.cli("status", "nobody").stderr, "no workspace named nobody")

	r.far.WAN.Freeze()
	defer r.far.WAN.Heal()
	last := r.status("status", "away")[0]
	assert.Contains(t, last.Error, "no answer within 5s")
	assert.NotZero(t, last.Seen)
	assert.Equal(t, agentstate.Blocked, last.Panes[1].Agent.State, "as status last saw it")
}

func TestBoardIsPushedAndGoesToThePane(t *testing.T) {
	r := newRig(t)
	r.configure(fmt.Sprintf("[notify]\ncommand = ['sh', '-c', 'cat >> %s/near']", r.far.Home))
	w := r.open("w", "box")
	mate := w.reporter("mate")
	w.detach()
	board := r.start("status", "--watch")
	r.showing("2 unknown")
	mate.report(agentstate.Blocked, "approve the zebra")
	r.showing("approve the zebra")
	r.until("the board alerts", func() bool { return strings.Contains(r.farFile("near"), "zebra") })

	r.viewer("send-keys", "-t", board, "Enter")
	local := r.showing("I am mate")
	r.until("the pane has the focus", func() bool { return r.viewer("display-message", "-p", "-t", local, "#{pane_active}") == "1" })
	mate.report(agentstate.Done, "")
	r.until("the proxy alerts", func() bool { return strings.Contains(r.farFile("near"), "done") })
	r.viewer("send-keys", "-t", board, "C-]", "d")
	r.showing("1 done")
	r.viewer("send-keys", "-t", board, "q")
	r.exits(board, 0)
	assert.Equal(t, 2, strings.Count(r.farFile("near"), "\n"), "each change is one alert: %s", r.farFile("near"))
}

func TestAlertsGoToNearOrElseToTheHost(t *testing.T) {
	r := newRig(t)
	r.configure(fmt.Sprintf("[notify]\ncommand = %[1]s\nhost_command = %[1]s", `['sh', '-c', 'cat >> `+r.far.Home+`/$SIDE']`))
	w := r.open("w", "wan")
	mate := w.reporter("mate")
	first := func(file string) (e alert.Event) {
		require.NoError(t, json.NewDecoder(strings.NewReader(r.farFile(file))).Decode(&e))
		return e
	}
	const hostile = `$(touch ran) "; #(touch ran)`
	mate.report(agentstate.Blocked, hostile)
	r.until("near is alerted", func() bool { return r.farFile("near") != "" })
	mate.becomes(agentstate.Working, "")

	// As when a lid closes: the daemon takes the link for alive for some seconds more.
	r.far.WAN.Freeze()
	mate.report(agentstate.Error, "TOKEN=CANARY")
	r.until("the host alerts", func() bool { return r.farFile("far") != "" })
	asked := first("near")
	assert.Equal(t, alert.Event{
		Workspace: "w", Host: "wan", Pane: 1, Name: "mate", State: "blocked", Kind: "permission", Message: hostile,
		Text: "w: mate needs permission: " + hostile, Prompt: asked.Prompt, Answer: asked.Answer,
	}, asked)
	assert.Regexp(t, `^/.*/tethermux-host answer w `+asked.Prompt+`$`, asked.Answer)
	r.far.WAN.Heal()
	r.until("the link is back", func() bool { return r.status("status")[0].State == "attached" })

	w.detach()
	w.tmux("send-keys", "-t", "%0", "sleep 2; tmux kill-pane -t %1; exit 3", "Enter")
	r.until("the lead's end is told", func() bool { return strings.Contains(r.farFile("far"), "exited with status 3") })
	assert.Equal(t, "w: mate failed: TOKEN=[redacted]", first("far").Text)
	assert.Equal(t, 2, strings.Count(r.farFile("far"), "\n"))
}

func TestAPaneWithNoTitleIsNamedAfterItsWorkspaceInThePlainViewer(t *testing.T) {
	r := newRig(t)
	w := r.open("w", "box", "--viewer", "plain")
	titled := func(want string) {
		r.until("the title is "+want, func() bool { return r.viewer("display-message", "-p", "-t", w.lead, "#{pane_title}") == want })
	}
	titled("w")
	w.split(`printf '\033]2;builder\a'; exec cat`)
	r.showing("more than one pane")
	r.viewer("send-keys", "-t", w.lead, "C-]", "n")
	titled("builder")
	r.viewer("send-keys", "-t", w.lead, "C-]", "n")
	titled("w")
	r.viewer("send-keys", "-t", w.lead, "C-]", "d")
	titled(r.viewer("display-message", "-p", "#{host}"))
}
