//go:build claude

package mockapi

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/procinfo"
)

func (m *machine) start(argv ...string) {
	m.viewer(slices.Concat([]string{"new-session", "-d", "-x", "220", "-y", "70", "sh", "-c", `"$@"; echo "status $?"; exec cat`, "sh"}, argv)...)
}

// farPID returns the process that a tmux format names.
func (m *machine) farPID(variable string) int {
	pid, err := strconv.Atoi(m.tmux("display", "-p", "-t", "%0", "#{"+variable+"}"))
	require.NoError(m, err)
	return pid
}

func TestRealClaudeResumeFollowsClear(t *testing.T) {
	m := newMachine(t, "bash")
	m.start(append(m.launch(), "--", "mock:run old")...)
	t.Cleanup(func() { m.viewer("kill-server") })
	m.awaitText("order run is done")
	var noted string
	awaitNewNote := func() {
		before := noted
		m.await("another conversation is noted", func() bool {
			paths, _ := filepath.Glob(m.home + "/.local/state/tethermux/*/*.conversation")
			text, _ := os.ReadFile(strings.Join(paths, ""))
			noted = string(text)
			return noted != before
		})
	}
	awaitNewNote()
	m.say("/clear")
	m.await("the screen is cleared", func() bool { return !strings.Contains(m.screens(), "order run is done") })
	m.say("mock:count")
	m.awaitText("1 orders so far")
	awaitNewNote()

	daemon := m.farPID("pid")
	require.NoError(t, syscall.Kill(procinfo.Parent(daemon), syscall.SIGKILL), "its keeper would start another")
	require.NoError(t, syscall.Kill(daemon, syscall.SIGKILL))
	m.awaitText("tethermux resume team")
	m.start(m.binary, "resume", "team")
	m.viewer("kill-pane", "-t", "%0")
	m.awaitText("1 orders so far")
	assert.NotContains(t, m.screens(), "order run is done")
}

func TestRealClaudeResume(t *testing.T) {
	m := newMachine(t, "bash")
	m.start(append(m.launch(), "--", "mock:spawn red")...)
	t.Cleanup(func() { m.viewer("kill-server") })
	m.awaitText("red has finished")
	m.awaitText("order spawn is done")

	// Claude Code drops the keys that it reads together with Ctrl-Z, and its notice is soon drawn over.
	m.viewer("pipe-pane", "-t", "%0", "cat >"+m.home+"/output")
	m.viewer("send-keys", "-t", "%0", "C-z")
	m.await("the lead has read Ctrl-Z", func() bool {
		output, _ := os.ReadFile(m.home + "/output")
		return strings.Contains(string(output), "suspended")
	})
	m.say("mock:count")
	m.await("the lead goes on", func() bool {
		m.viewer("send-keys", "-t", "%0", "Enter") // one typed before it was continued is part of a paste
		return strings.Contains(m.screens(), "2 orders so far")
	})

	m.await("the reply is written down", func() bool { return strings.Contains(m.transcripts(), "2 orders so far") })
	require.NoError(t, syscall.Kill(m.farPID("pane_pid"), syscall.SIGKILL))
	m.awaitText("The lead exited with status 137")
	require.NoError(t, m.command(t.Context(), m.binary, "resume", "team", "--detach").Run())
	m.awaitText("attached elsewhere")
	m.viewer("kill-server")
	m.await("the viewer has ended", func() bool {
		m.start(m.binary, "attach", "team")
		return len(m.panes()) > 0
	})
	m.awaitText("red has finished")
	m.awaitText("2 orders so far")
	m.say("mock:count")
	m.awaitText("3 orders so far")
	assert.Len(t, m.panes(), 2, "the first prompt was not given again")
}
