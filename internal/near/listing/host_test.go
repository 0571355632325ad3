package listing

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/transport"
	"tethermux/internal/test/testrig"
)

func TestOnListsWhatRunsWhicheverMachineStartedIt(t *testing.T) {
	binary := testrig.Binary(t)
	isolate(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("SHELL", "/bin/sh")
	run := func(args ...string) {
		cmd := exec.Command(binary, args...)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	for _, name := range []string{"web", "api"} {
		run("local", "--detach", "--name", name, "--", "sleep", "300")
		t.Cleanup(func() { run("kill", name) })
	}

	workspaces, err := On(t.Context(), transport.Target{Kind: transport.Local, HostBinary: binary}, nil)
	require.NoError(t, err)
	require.Len(t, workspaces, 2)
	for i, name := range []string{"api", "web"} {
		w := workspaces[i]
		require.Len(t, w.Panes, 1)
		assert.Equal(t, []string{name, "local", "running"}, []string{w.Name, w.Host, w.Panes[0].State})
		assert.Zero(t, w.Seen)
	}
}

func TestOnFailsForAHostThatDoesNotAnswer(t *testing.T) {
	workspaces, err := On(t.Context(), transport.Target{Kind: transport.Via, Dest: "false"}, nil)
	assert.Error(t, err)
	assert.Empty(t, workspaces)
}
