//go:build claude

package mockapi

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// machine is a fresh home that is past Claude Code's first-run questions.
type machine struct {
	*testing.T
	home, binary string
	env          []string
	// hanging has a value for each request that is left unanswered.
	hanging chan struct{}
}

func newMachine(t *testing.T, shell string) *machine {
	t.Helper()
	program := os.Getenv("TETHERMUX_TEST_CLAUDE")
	require.NotEmpty(t, program, "run this with `make test-claude`")
	return newMachineWithClaude(t, shell, program)
}

func newMachineWithClaude(t *testing.T, shell, program string) *machine {
	t.Helper()
	home, err := filepath.EvalSymlinks(testrig.ShortDir(t))
	require.NoError(t, err)
	m := &machine{T: t, home: home, binary: testrig.Binary(t), hanging: make(chan struct{}, 16)}

	team := Team(home + "/report")
	api := httptest.NewServer(Handler(func(r Request) []Block {
		blocks := team(r)
		if len(blocks) == 0 {
			m.hanging <- struct{}{}
		}
		return blocks
	}))
	t.Cleanup(func() { api.CloseClientConnections(); api.Close() })

	// The key is in the profile alone, and the profile resets PATH, which drops the shim.
	path := "/usr/bin:/bin:" + filepath.Dir(testrig.Tool(t, "tmux"))
	reset := "export PATH=" + path + "\n"
	profile := reset + "export ANTHROPIC_API_KEY=" + Key + "\n"
	for name, text := range map[string]string{
		".bash_profile": profile, ".zprofile": profile, ".bashrc": reset, ".zshrc": reset, "project/README": "",
		"report":                        "#!/bin/sh\n" + `tmux display-message -p "#S $PWD" > ~/new.$1 2>&1; mv ~/new.$1 ~/$1.report`,
		".claude/settings.json":         fmt.Sprintf(`{"permissions":{"allow":["Bash(%s/report:*)"]}}`, home),
		".config/tethermux/config.toml": fmt.Sprintf("[agent]\nprogram = %q\nargs = [\"--permission-mode\", \"default\"]\n", program),
		".claude.json": fmt.Sprintf(`{"hasCompletedOnboarding":true,"theme":"dark","customApiKeyResponses":{"approved":[%q]},
			"projects":{"%s/project":{"hasTrustDialogAccepted":true}}}`, Key[len(Key)-20:], home),
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o700))
	}
	m.env = []string{
		"HOME=" + home, "TMPDIR=" + home, "TETHERMUX_TMPDIR=" + home, "PATH=" + path, "SHELL=" + testrig.Tool(t, shell),
		"TERM=xterm-256color", "LANG=C.UTF-8", "ANTHROPIC_BASE_URL=" + api.URL,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=false",
	}
	t.Cleanup(func() { _ = m.command(context.Background(), m.binary, "kill", "team").Run() })
	return m
}

func (m *machine) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = m.env
	cmd.Dir = m.home
	return cmd
}

func (m *machine) launch(flags ...string) []string {
	return append(append([]string{m.binary, "claude", "--name", "team", "-C", m.home + "/project"}, flags...), "local")
}

// viewer is the user's own tmux.
func (m *machine) viewer(args ...string) string {
	argv := append([]string{testrig.Tool(m, "tmux"), "-u", "-f", os.DevNull, "-S", m.home + "/viewer"}, args...)
	out, _ := m.command(context.Background(), argv...).Output()
	return string(out)
}

func (m *machine) panes() []string { return strings.Fields(m.viewer("list-panes", "-a", "-F", "#D")) }

func (m *machine) screens() (text string) {
	for _, pane := range m.panes() {
		text += m.viewer("capture-pane", "-p", "-J", "-t", pane)
	}
	return text
}

func (m *machine) await(what string, holds func() bool) {
	m.Helper()
	testrig.Until(m, what, holds, m.screens)
}

func (m *machine) awaitText(text string) {
	m.Helper()
	m.await(text, func() bool { return strings.Contains(m.screens(), text) })
}

// say presses Enter only once the text shows, or the two would be taken for one paste.
func (m *machine) say(text string) {
	m.Helper()
	m.viewer("send-keys", "-t", "%0", "-l", text)
	m.awaitText(text)
	m.viewer("send-keys", "-t", "%0", "Enter")
}

// requireReport checks that a tool call ran in the project, and that its tmux was the shim.
func (m *machine) requireReport(name string) {
	m.Helper()
	report, err := os.ReadFile(filepath.Join(m.home, name+".report"))
	require.NoError(m, err)
	require.Equal(m, "team "+m.home+"/project\n", string(report))
}

func TestRealClaudeTeam(t *testing.T) {
	m := newMachine(t, "bash")
	m.viewer(append([]string{"new-session", "-d", "-x", "220", "-y", "70", "sh", "-c", `"$@"; echo "status $?"; exec cat`, "sh"}, m.launch()...)...)
	t.Cleanup(func() { m.viewer("kill-server") })
	m.awaitText("for shortcuts")

	m.say("mock:spawn red green blue")
	for _, name := range []string{"red", "green", "blue"} {
		m.awaitText(name + " has finished")
		m.requireReport(name)
	}
	assert.Len(t, m.panes(), 4)

	m.say("mock:dismiss red green blue")
	m.await("the teammates' panes close", func() bool { return len(m.panes()) == 1 })
	m.awaitText("order dismiss is done")
	m.say("/exit")
	m.await("the lead exits with 0", func() bool {
		screens := m.screens()
		// It asks first if it has not yet read that every teammate has gone.
		if strings.Contains(screens, "Exit and stop tasks") {
			m.viewer("send-keys", "-t", "%0", "Enter")
		}
		return strings.Contains(screens, "status 0")
	})

	log, err := m.command(t.Context(), m.binary, "audit", "team", "--json").Output()
	require.NoError(t, err)
	assert.Contains(t, string(log), "surface.respawn")
	assert.NotContains(t, string(log), `"decision":"deny"`)
	assert.NotContains(t, string(log), Key)
}

type event struct {
	Type    string `json:"type"`
	Result  string `json:"result"`
	Session string `json:"session_id"`
}

func TestRealClaudeHeadless(t *testing.T) {
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) { headless(t, newMachine(t, shell)) })
	}
}

func headless(t *testing.T, m *machine) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := m.command(ctx, m.launch("--headless")...)
	cmd.Stderr = t.Output()
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewReader(stdout)
	nextResult := func() (e event) {
		for e.Type != "result" {
			line, err := lines.ReadBytes('\n')
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(line, &e))
		}
		return e
	}

	_, err = io.WriteString(stdin, "mock:run lead\nmock:hang\nmock:count\n")
	require.NoError(t, err)
	first := nextResult()
	assert.Equal(t, "order run is done", first.Result)
	m.requireReport("lead")

	select {
	case <-m.hanging:
	case <-ctx.Done():
	}
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	nextResult()

	require.NoError(t, stdin.Close())
	assert.Equal(t, event{"result", "3 orders so far", first.Session}, nextResult())
	_, _ = io.Copy(io.Discard, lines)
	assert.NoError(t, cmd.Wait())
}
