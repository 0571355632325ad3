//go:build claude

package mockapi

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (m *machine) start(argv ...string) {
	m.viewer(slices.Concat([]string{"new-session", "-d", "-x", "220", "-y", "70", "sh", "-c", `"$@"; echo "status $?"; exec cat`, "sh"}, argv)...)
}

// killFar ends the process that a tmux format names, as a crash would.
func (m *machine) killFar(variable string) {
	out, err := m.command(m.Context(), m.binary, "tmux", "team", "--", "display", "-p", "-t", "%0", "#{"+variable+"}").Output()
	require.NoError(m, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(out)))
	require.NoError(m, err)
	require.NoError(m, syscall.Kill(pid, syscall.SIGKILL))
}

func TestRealClaudeResume(t *testing.T) {
	m := newMachine(t, "bash")
	m.start(append(m.launch(), "--", "mock:spawn red")...)
	t.Cleanup(func() { m.viewer("kill-server") })
	m.awaitText("red has finished")
	m.awaitText("order spawn is done")

	m.viewer("send-keys", "-t", "%0", "C-z")
	m.say("mock:count")
	m.awaitText("2 orders so far")

	m.killFar("pane_pid")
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
