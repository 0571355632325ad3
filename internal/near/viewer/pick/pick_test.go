package pick

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
	"tethermux/internal/test/herdrtest"
	"tethermux/internal/test/testrig"
)

// bare is a terminal in no multiplexer, whatever the tests themselves run in.
func bare(t *testing.T) Options {
	for _, name := range strings.Fields("TMUX TMUX_PANE ZELLIJ ZELLIJ_SESSION_NAME HERDR_PANE_ID KITTY_WINDOW_ID KITTY_LISTEN_ON WEZTERM_PANE TERM_PROGRAM") {
		t.Setenv(name, "")
	}
	t.Setenv("TERM", "xterm")
	master, terminal, err := pty.Open()
	require.NoError(t, err)
	t.Cleanup(func() { master.Close(); terminal.Close() })
	testrig.Tool(t, "tmux")
	return Options{Terminal: terminal, Dir: testrig.ShortDir(t)}
}

func chosen(t *testing.T, o Options) string {
	t.Helper()
	choice, err := Choose(t.Context(), o)
	require.NoError(t, err)
	return choice.Description
}

func TestAutoFallsBack(t *testing.T) {
	o := bare(t)
	assert.Contains(t, chosen(t, Options{}), "none")
	assert.Contains(t, chosen(t, o), "a private tmux")
	t.Setenv("KITTY_WINDOW_ID", "1")
	assert.Regexp(t, "^a private tmux.*allow_remote_control", chosen(t, o))
	t.Setenv("TERM", "dumb")
	assert.Regexp(t, "^plain.*cannot draw", chosen(t, o))
	t.Setenv("PATH", t.TempDir())
	assert.Regexp(t, "^plain.*tmux is not installed", chosen(t, o))
}

func TestAutoTakesTheTmuxThatOwnsTheTerminal(t *testing.T) {
	o := bare(t)
	socket := filepath.Join(o.Dir, "a,b")
	out, err := exec.Command("tmux", "-S", socket, "-f", os.DevNull, "new-session", "-d", "-P", "-F", "#{pane_tty}", "cat").Output()
	require.NoError(t, err)
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", socket, "kill-server").Run() })
	t.Setenv("TMUX", socket+",1,0")
	t.Setenv("TMUX_PANE", "%0")
	assert.Contains(t, chosen(t, o), "a private tmux", "this terminal only inherited the variables")

	herdr := herdrtest.Start(t, nil)
	t.Setenv("HERDR_SOCKET_PATH", herdr.Socket)
	t.Setenv("HERDR_PANE_ID", herdr.Run("cat"))
	assert.Equal(t, "the enclosing herdr 0.8.2", chosen(t, o), "herdr inside tmux")

	t.Setenv("HERDR_PANE_ID", "")
	o.Terminal, err = os.OpenFile(strings.TrimSpace(string(out)), os.O_RDONLY|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	defer o.Terminal.Close()
	assert.Contains(t, chosen(t, o), "the enclosing tmux")
}

func TestAViewerAskedForByNameFailsWithAHint(t *testing.T) {
	bare(t)
	for kind, want := range map[string]string{
		"tmux": "needs a terminal", "plain": "needs a terminal", "command": "has no command",
		"zellij": "not in Zellij", "herdr": "not in herdr", "kitty": "not kitty", "screen": "no viewer",
		"wezterm": "not WezTerm", "iterm2": "needs a terminal",
	} {
		_, err := Choose(t.Context(), Options{Kind: kind})
		assert.ErrorContains(t, err, want)
		assert.NotEmpty(t, fault.Hint(err), kind)
	}
}

func TestAutoTakesWezTermOnlyIfItAnswersForThisTerminal(t *testing.T) {
	o := bare(t)
	t.Setenv("WEZTERM_PANE", "3")
	t.Setenv("PATH", o.Dir+":"+os.Getenv("PATH"))
	for script, want := range map[string]string{
		`echo '[{"pane_id":3,"tty_name":"` + o.Terminal.Name() + `"}]'`: "^the enclosing WezTerm$",
		`echo '[{"pane_id":3,"tty_name":"/dev/null"}]'`:                 "^a private tmux",
		`echo '[{"pane_id":4}]'`:                                        "^a private tmux.*has no pane",
		"echo no socket >&2; exit 1":                                    "^a private tmux.*no socket",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(o.Dir, "wezterm"), []byte("#!/bin/sh\n"+script), 0o700))
		assert.Regexp(t, want, chosen(t, o))
	}
}

func TestITerm2IsSuggestedButChosenOnlyByName(t *testing.T) {
	o := bare(t)
	t.Setenv("TERM_PROGRAM", "iTerm.app")
	assert.Regexp(t, "^a private tmux.*--viewer iterm2", chosen(t, o))
	o.Kind = "iterm2"
	assert.Contains(t, chosen(t, o), "control mode")
}
