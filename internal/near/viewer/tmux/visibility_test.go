package tmux

import (
	"maps"
	"os/exec"
	"slices"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *rig) hidden() []string {
	r.Helper()
	visibility, err := r.v.Look(r.Context())
	require.NoError(r, err)
	maps.DeleteFunc(visibility.Hidden, func(_ string, hidden bool) bool { return !hidden })
	return slices.Sorted(maps.Keys(visibility.Hidden))
}

// attach returns once a client with these flags is on the first session.
func (r *rig) attach(flags ...string) {
	client := exec.CommandContext(r.Context(), r.user.program, slices.Concat([]string{"-S", r.user.socket}, flags, []string{"attach", "-t", "$0"})...)
	client.Env = []string{"TERM=xterm"}
	terminal, err := pty.Start(client)
	require.NoError(r, err)
	r.Cleanup(func() {
		terminal.Close()
		_ = client.Wait()
	})
	r.until("the client is attached", func() bool { return r.show("%0", "#{session_attached}") == "1" })
}

func TestLookFollowsWindowsZoomAndClients(t *testing.T) {
	r := newRig(t)
	r.tmux("split-window", "-d", "cat")
	r.tmux("new-window", "-d", "cat")
	assert.Equal(t, []string{"%2"}, r.hidden(), "a session that a script drives")

	r.attach()
	assert.Equal(t, []string{"%2"}, r.hidden())
	r.tmux("resize-pane", "-Z", "-t", "%0")
	assert.Equal(t, []string{"%1", "%2"}, r.hidden())
	r.tmux("select-window", "-t", "%2")
	assert.Equal(t, []string{"%0", "%1"}, r.hidden())
	visibility, err := r.v.Look(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{"%0": false, "%1": false, "%2": true}, visibility.Focused)

	r.tmux("detach-client", "-s", "$0")
	r.until("nothing is in view", func() bool { return len(r.hidden()) == 3 })
	r.tmux("pipe-pane", "-t", "%1", "cat >/dev/null")
	assert.Equal(t, []string{"%0", "%2"}, r.hidden())
}

func TestAControlClientMayShowAnyWindow(t *testing.T) {
	r := newRig(t)
	r.tmux("new-window", "-d", "cat")
	r.attach("-C")
	assert.Empty(t, r.hidden())
}
