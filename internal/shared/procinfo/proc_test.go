package procinfo

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProcesses(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	cmd := exec.Command("/bin/sh", "-c", "sleep 60 & exec sleep 60")
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, cmd.Start())
	pid := cmd.Process.Pid
	defer func() { _ = syscall.Kill(-pid, syscall.SIGKILL); _ = cmd.Wait() }()

	assert.Equal(t, os.Getpid(), Parent(pid))
	require.Eventually(t, func() bool {
		command, cwd := Describe(pid)
		return command == "sleep" && cwd == dir
	}, 30*time.Second, 5*time.Millisecond)
	assert.Len(t, Sessions([]int{pid})[pid], 2)
	assert.ElementsMatch(t, Sessions([]int{pid})[pid], Family(pid))

	require.NoError(t, cmd.Process.Kill())
	assert.Eventually(t, func() bool { return len(Sessions([]int{pid})[pid]) == 1 }, 30*time.Second, 5*time.Millisecond,
		"the zombie is left out, and the orphan is not")
	assert.Empty(t, Sessions([]int{0})[0])
	assert.Zero(t, Parent(-1))
	assert.Equal(t, "bash", commandName("-/bin/bash"))
}
