package login

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

func TestTerm(t *testing.T) {
	home := t.TempDir()
	writeFiles(t, home, map[string]string{".terminfo/x/xterm-256color": "", ".terminfo/x/xterm-kitty": "", ".terminfo/74/tmux-256color": ""})
	for near, want := range map[string]string{
		"tmux-256color": "tmux-256color", "xterm-kitty": "xterm-256color", "../unknown": "xterm-256color", "": "xterm-256color",
	} {
		assert.Equal(t, want, Term(near, []string{"HOME=" + home}), near)
	}
}

func TestStateDir(t *testing.T) {
	home := logInAs(t, "sh", nil)
	host, err := os.Hostname()
	require.NoError(t, err)
	dir, err := StateDir()
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(home, ".local/state/tethermux", host), dir)

	t.Setenv("HOME", filepath.Join(home, ".profile")) // a file, in which not even root can make a folder
	dir, err = StateDir()
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(dir, os.Getenv("TETHERMUX_TMPDIR")), dir)
}

func TestPruneKeepsWhatIsPinnedOrRecent(t *testing.T) {
	root := filepath.Join(t.TempDir(), "tethermux")
	dir := func(c string) string { return filepath.Join(root, strings.Repeat(c, 16)) }
	current, pinned, recent, released, old, unrelated := dir("a"), dir("b"), dir("c"), dir("d"), dir("e"), dir("z")
	for _, d := range []string{current, pinned, recent, released, old, unrelated} {
		writeFiles(t, d, map[string]string{"tethermux-host": ""})
	}
	defer Pin(pinned)()
	Pin(released)()
	Pin(recent)()
	then := time.Now().Add(-2 * pruneAge)
	for _, path := range []string{current, pinned, pinned + "/" + pinName, recent, released, released + "/" + pinName, old, unrelated} {
		require.NoError(t, os.Chtimes(path, then, then))
	}
	Prune(current)
	left, err := filepath.Glob(root + "/*")
	require.NoError(t, err)
	assert.Equal(t, []string{current, pinned, recent, unrelated}, left)
}

func TestKillsAtLogout(t *testing.T) {
	const main, dropIn = "etc/systemd/logind.conf", "etc/systemd/logind.conf.d/9.conf"
	for name, c := range map[string]struct {
		user  string
		files map[string]string
		want  bool
	}{
		"no logind":        {"dev", nil, false},
		"built-in no":      {"dev", map[string]string{main: "#KillUserProcesses=no"}, false},
		"built-in yes":     {"dev", map[string]string{main: "#KillUserProcesses=yes"}, true},
		"set":              {"dev", map[string]string{main: "KillUserProcesses=yes\n#KillUserProcesses=no"}, true},
		"drop-in wins":     {"dev", map[string]string{main: "KillUserProcesses=yes", dropIn: "KillUserProcesses = no"}, false},
		"root is exempt":   {"root", map[string]string{main: "KillUserProcesses=yes"}, false},
		"excluded":         {"dev", map[string]string{main: "KillUserProcesses=yes\nKillExcludeUsers=a dev"}, false},
		"only this user":   {"dev", map[string]string{main: "KillOnlyUsers=dev"}, true},
		"only another":     {"dev", map[string]string{main: "KillUserProcesses=yes\nKillOnlyUsers=a"}, false},
		"not in a session": {"dev", map[string]string{main: "KillUserProcesses=yes", "proc/self/cgroup": "0::/system.slice/ssh.service"}, false},
	} {
		root := t.TempDir()
		writeFiles(t, root, map[string]string{"proc/self/cgroup": "0::/user.slice/user-42.slice/session-3.scope"})
		writeFiles(t, root, c.files)
		assert.Equal(t, c.want, killsAtLogout(root, c.user), name)
	}
}

func TestChecks(t *testing.T) {
	home := logInAs(t, "dash", map[string]string{".shinit": "PATH=$HOME/bin", "bin/claude": "", "shim/tmux": ""})
	run := func() map[string]wire.Check {
		byName := map[string]wire.Check{}
		for _, check := range Checks(t.Context(), home+"/shim", "xterm-kitty", launch.Claude(launch.ClaudeOptions{})) {
			assert.Equal(t, check.Level != wire.CheckOK, check.Fix != "", "%+v", check)
			byName[check.Name] = check
		}
		return byName
	}
	good := run()
	assert.Equal(t, home+"/bin/claude", good["claude"].Detail)
	assert.Contains(t, good["sign-in"].Detail, "not signed in")
	for _, check := range good {
		assert.NotEqual(t, wire.CheckFail, check.Level, "%+v", check)
	}

	require.NoError(t, os.Remove(home+"/shim/tmux"))
	t.Setenv("TETHERMUX_TMPDIR", "/"+strings.Repeat("long/", 20))
	bad := run()
	assert.Equal(t, wire.CheckFail, bad["stand-in tmux"].Level)
	assert.Contains(t, bad["sockets"].Detail, "too long")
}

func TestAgentCheck(t *testing.T) {
	path := testrig.ShortDir(t) + "/agent"
	assert.Contains(t, checkAgent("").Detail, "-A")
	assert.Equal(t, wire.CheckWarn, checkAgent(path).Level)
	listener, err := sock.Listen(path)
	require.NoError(t, err)
	defer listener.Close()
	assert.Equal(t, wire.CheckOK, checkAgent(path).Level)
}

func TestSignInIsFoundWhereClaudeCodeKeepsIt(t *testing.T) {
	for file, c := range map[string]struct {
		text string
		want bool
	}{
		".claude/.credentials.json": {`{"claudeAiOauth":{"accessToken":"t"}}`, true},
		".claude/settings.json":     {`{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}`, true},
		".claude.json":              {`{"primaryApiKey":"k"}`, true},
		"./.claude/settings.json":   {`{"env":{"ANTHROPIC_API_KEY":""},"theme":"dark"}`, false},
		"work/.credentials.json":    {`{"claudeAiOauth":{"accessToken":"t"}}`, false},
	} {
		home := t.TempDir()
		writeFiles(t, home, map[string]string{file: c.text})
		assert.Equal(t, c.want, agent.ClaudeSignIn([]string{"HOME=" + home}, os.ReadFile) != "", file)
		assert.Equal(t, strings.HasPrefix(file, "work"), agent.ClaudeSignIn([]string{"HOME=" + home, "CLAUDE_CONFIG_DIR=" + home + "/work"}, os.ReadFile) != "", file)
	}
	assert.Equal(t, "$CLAUDE_CODE_OAUTH_TOKEN", agent.ClaudeSignIn([]string{"CLAUDE_CODE_OAUTH_TOKEN=t"}, os.ReadFile))
	assert.Contains(t, signInCheck("", "darwin", true).Detail, "cannot read the keychain")
}
