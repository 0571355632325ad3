package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const conversationID = "11111111-2222-3333-4444-555555555555"

// standInLead keeps a conversation where Claude Code does, and runs each line that it is given.
const standInLead = `#!/bin/sh
mkdir -p ~/.claude/sessions ~/.claude/projects/p
echo '{"sessionId":"` + conversationID + `"}' > ~/.claude/sessions/$$.json
: > ~/.claude/projects/p/` + conversationID + `.jsonl
echo "lead in ${PWD#"$HOME"/} with $*."
while read -r line; do eval "$line"; done
`

func newLeadRig(t *testing.T) *rig {
	r := newRig(t)
	require.NoError(t, os.WriteFile(r.far.Home+"/stand-in", []byte(standInLead), 0o700))
	for _, dir := range []string{"api/app", "web/app"} {
		require.NoError(t, os.MkdirAll(filepath.Join(r.far.Home, dir), 0o700))
	}
	r.configure("[agent]\nprogram = '~/stand-in'")
	return r
}

func (r *rig) claude(dir string, more ...string) []string {
	return append([]string{"claude", "-F", r.far.Config, "-C", dir, "box"}, more...)
}

// otherComputer has the same config, and no state.
func (r *rig) otherComputer() *rig {
	other := *r
	other.env = append([]string{"XDG_STATE_HOME=" + r.t.TempDir()}, r.env...)
	return &other
}

func (r *rig) enter(pane, line string) { r.viewer("send-keys", "-t", pane, line, "Enter") }

func (r *rig) leave(pane string) {
	r.t.Helper()
	r.viewer("send-keys", "-t", pane, "C-]", "d")
	r.exits(pane, 0)
	r.viewer("kill-pane", "-t", pane)
	r.panesAre(0)
}

// failLeadOfATeam returns the local pane of a lead that has failed beside a teammate.
func (r *rig) failLeadOfATeam() string {
	lead := r.start(r.claude("api/app", "--", "--model", "m", "first prompt")...)
	r.showing("lead in api/app")
	r.enter(lead, `tmux split-window -d 'echo team""mate; exec cat'`)
	r.showing("teammate")
	r.enter(lead, `echo FA""TAL; exit 3`)
	assert.Equal(r.t, lead, r.showing("The lead exited with status 3"))
	return lead
}

func TestDefaultNameBelongsToOneDirectoryAndKind(t *testing.T) {
	r := newLeadRig(t)
	assert.Contains(t, r.cli(r.claude("api/app", "--detach")...).stderr, "box-app is running;")
	assert.Contains(t, r.cli(r.claude("web/app", "--detach")...).stderr, "named box-web-app, since box-app belongs to another directory")
	assert.Contains(t, r.cli("ssh", "-F", r.far.Config, "-C", "api/app", "box", "--detach").stderr, "named box-app-shell, since box-app belongs to another kind")

	require.NoError(t, os.Symlink("api", r.far.Home+"/alias"))
	for _, computer := range []*rig{r, r.otherComputer()} {
		for dir, name := range map[string]string{"~/api/app/": "box-app", r.far.Home + "/alias/app": "box-app", "web/app": "box-web-app"} {
			assert.Contains(t, computer.cli(r.claude(dir, "--detach")...).stderr, name+" is running already", dir)
		}
	}
	assert.Contains(t, r.cli(r.claude("web/app", "--detach", "--name", "box-app")...).stderr, "box-app is running already")

	// The short name is free again, and the team that has the longer one is still found.
	r.ok(r.cli("kill", "box-app"))
	r.otherComputer().start(r.claude("web/app")...)
	r.showing("lead in web/app")
	assert.NotContains(t, r.ok(r.cli("ls", "-F", r.far.Config, "box")), "box-app  ")
}

func TestListedNameWorksOnAnotherComputer(t *testing.T) {
	r := newLeadRig(t)
	r.ok(r.cli(r.claude("api/app", "--detach")...))
	r.ok(r.cli(r.claude("web/app", "--detach")...))
	other := r.otherComputer()
	assert.Contains(t, other.cli("attach", "box-app").stderr, "tethermux ls DEST")
	other.ok(other.cli("ls", "-F", r.far.Config, "box"))
	other.ok(other.cli("kill", "box-web-app"))
	other.start("attach", "box-app")
	r.showing("lead in api/app")
	assert.NotContains(t, r.ok(r.cli("ls", "-F", r.far.Config, "box")), "box-web-app")
}

func TestFailedLeadStaysAndIsResumed(t *testing.T) {
	r := newLeadRig(t)
	lead := r.failLeadOfATeam()
	assert.Contains(t, r.screen(lead), "FATAL")
	assert.Contains(t, r.ok(r.cli("ls")), "dead (status 3)")
	r.leave(lead)

	lead = r.start("resume", "box-app")
	assert.Equal(t, lead, r.showing("lead in api/app with --teammate-mode tmux --model m --resume "+conversationID+"."))
	r.showing("teammate")
	r.enter(lead, "exit 0")
	r.panesAre(1)
	assert.Equal(t, lead, r.showing("teammate"), "a clean exit hands over")
	r.viewer("send-keys", "-t", lead, "C-d")
	r.exits(lead, 0)
	assert.Contains(t, r.cli("resume", "box-app").stderr, "no lead of box-app to resume")
}

func TestClaudeAgainStartsALeadAfterItsPaneWasClosed(t *testing.T) {
	r := newLeadRig(t)
	lead := r.failLeadOfATeam()
	r.viewer("send-keys", "-t", lead, "C-c")
	r.panesAre(1)
	assert.Equal(t, lead, r.showing("teammate"))
	r.leave(lead)

	lead = r.start(r.claude("api/app", "--", "--continue")...)
	assert.Equal(t, lead, r.showing("tmux --continue."))
	r.showing("teammate")
	assert.Contains(t, r.ok(r.cli("read", "box-app", "lead")), "--continue.")
	assert.Contains(t, r.ok(r.cli("read", "box-app", "%0")), "FATAL")
}

// `claude --worktree --tmux` does this.
func TestLeadThatMovesToAnotherSessionIsStillTheLead(t *testing.T) {
	r := newLeadRig(t)
	lead := r.start(r.claude("api/app")...)
	r.showing("lead in api/app")
	r.enter(lead, "tmux new-session -d -s tree ~/stand-in moved; tmux switch-client -t tree; exit 0")
	r.until("its terminal is handed over", func() bool { return strings.Contains(r.screen(lead), "with moved.") })
	r.enter(lead, "tmux split-window -d cat; exit 5")
	assert.Equal(t, lead, r.showing("The lead exited with status 5"))
}

func TestOnlyAHandOverMakesAnotherPaneTheLead(t *testing.T) {
	for command, follows := range map[string]bool{"new-window -d": false, "new -d": false, "new -d -e CLAUDE_CODE_TMUX_SESSION=tree": true} {
		r := newLeadRig(t)
		r.ok(r.cli(r.claude("api/app", "--detach")...))
		r.ok(r.cli("send", "box-app", "lead", "tmux "+command+" cat; exit 0"))
		r.until("the lead has left", func() bool {
			return strings.TrimSpace(r.cli("tmux", "box-app", "--", "lsp", "-a", "-F", "#D").stdout) == "%1"
		})
		if follows {
			r.until("the new pane leads", func() bool { return r.cli("send", "box-app", "lead", "hello").status == 0 })
		} else {
			assert.Equal(t, 1, r.cli("send", "box-app", "lead", "hello").status, command)
		}
	}
}

func TestLastScreensAreKeptOnlyAfterAFailureAndNotForLong(t *testing.T) {
	r := newLeadRig(t)
	path := r.home + "/.local/state/tethermux/box-app/last-screens.json"
	end := func(text string, status int) {
		lead := r.start(r.claude("api/app")...)
		r.until("the lead starts", func() bool { return strings.Contains(r.screen(lead), "lead in api/app") })
		if text == "" {
			r.ok(r.cli("kill", "box-app"))
		} else {
			r.enter(lead, text)
		}
		r.exits(lead, status)
	}
	end("exit 0", 0)
	assert.NoFileExists(t, path, "it ended well, in full view")
	end("", 129)
	assert.NoFileExists(t, path, "it was killed")

	end("exit 3", 3)
	assert.FileExists(t, path)
	r.cli("kill", "box-app")
	assert.NoFileExists(t, path)

	end("exit 3", 3)
	then := time.Now().Add(-8 * 24 * time.Hour)
	require.NoError(t, os.Chtimes(path, then, then))
	r.ok(r.cli("ls"))
	assert.NoFileExists(t, path, "a week has passed")
}

func TestLastScreensAreShownOnReturn(t *testing.T) {
	r := newLeadRig(t)
	r.ok(r.cli(r.claude("api/app", "--detach")...))
	r.ok(r.cli("send", "box-app", "lead", `tmux split-window -d 'echo mate said\ so'; echo API_TOKEN=$(echo hunter)2; echo FA""TAL; exit 3`))
	r.until("the team ends", func() bool {
		return strings.Contains(r.cli("ls", "-F", r.far.Config, "box").stdout, "box-app  crashed")
	})
	assert.Contains(t, r.ok(r.cli("read", "box-app", "%1")), "mate said so")

	shown := r.exits(r.start("attach", "box-app"), 1)
	for _, text := range []string{"| mate said so", "the lead, which exited with status 3", "| FATAL", "has ended", "tethermux resume box-app"} {
		assert.Contains(t, shown, text)
	}
	path := r.home + "/.local/state/tethermux/box-app/last-screens.json"
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.NotContains(t, string(kept), "hunter2")
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Zero(t, info.Mode().Perm()&0o077)
}

// loseTeam does to box-app what a reboot would, once its conversation is noted.
func (r *rig) loseTeam() {
	r.until("the conversation is noted", func() bool {
		notes, _ := filepath.Glob(r.far.Home + "/.local/state/tethermux/*/*.conversation")
		return len(notes) == 1 && strings.Contains(r.farFile(strings.TrimPrefix(notes[0], r.far.Home)), conversationID)
	})
	daemon := number(r.t, r.ok(r.cli("tmux", "box-app", "--", "display", "-p", "#{pid}")))
	killWithKeeper(r.t, daemon, syscall.SIGKILL)
	r.until("the daemon ends", func() bool { return !alive(daemon) })
}

func TestAfterARebootTheSameCommandSaysOnlyThatItReturns(t *testing.T) {
	r := newLeadRig(t)
	r.ok(r.cli(r.claude("api/app", "--detach")...))
	r.loseTeam()
	told := r.cli(r.claude("api/app", "--detach")...).stderr
	assert.Contains(t, told, "the last box-app ")
	assert.Contains(t, told, "the lead has returned to the conversation")
	assert.Equal(t, 1, strings.Count(told, "new one"), "only --fresh starts one: %s", told)
}

func TestLostTeamKeepsItsNameAndStoresNoSecret(t *testing.T) {
	r := newLeadRig(t)
	lead := r.start(r.claude("api/app", "--", "--api-key", "hunter2hunter2")...)
	r.showing("lead in api/app")
	r.loseTeam()
	assert.Contains(t, r.exits(lead, 1), "`tethermux resume box-app` starts its lead again")
	stored, err := os.ReadFile(r.home + "/.local/state/tethermux/box-app/workspace.json")
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "hunter2")

	assert.Contains(t, r.cli("ssh", "-F", r.far.Config, "-C", "api/app", "box", "--detach").stderr, "named box-app-shell")
	assert.Contains(t, r.cli("resume", "box-app").stderr, "hold a secret")
	r.start("resume", "box-app", "--", "--api-key", "again")
	r.showing("--api-key again --resume " + conversationID)
}

func TestCtrlZDoesNotStrandAProgramWithoutAShell(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.split(`stty raw; echo waiting; head -c 1 >/dev/null; kill -STOP $$; echo continued; exec cat`)
	w.viewer("send-keys", "-t", w.showing("waiting"), "C-z")
	w.showing("continued")
}
