package claude

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

const waitTimeout = 2 * time.Minute

// rig is the built command, and a host whose login PATH has the stand-in claude and nothing else.
type rig struct {
	*testing.T
	far          *testrig.SSHD
	binary, home string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{T: t, binary: testrig.Binary(t), home: testrig.ShortDir(t)}
	r.far = testrig.StartSSHD(t, testrig.SSHDOptions{})
	standIn, err := os.ReadFile("testdata/claude.sh")
	require.NoError(t, err)
	r.write(r.far.Home+"/bin/claude", string(standIn))
	r.write(r.far.Home+"/app/README", "")
	r.profile("")
	return r
}

func (r *rig) write(path, text string) {
	require.NoError(r, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(r, os.WriteFile(path, []byte(text), 0o700))
}

// profile is written for each shell that the user who runs the tests may log in with.
func (r *rig) profile(variables string) {
	for _, name := range []string{".profile", ".zlogin", ".config/fish/config.fish"} {
		r.write(r.far.Home+"/"+name, "export PATH=$HOME/bin "+variables+"\n")
	}
}

func (r *rig) configure(toml string) { r.write(r.home+"/.config/tethermux/config.toml", toml) }

func (r *rig) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Dir, cmd.WaitDelay = r.home, time.Second
	cmd.Env = []string{"HOME=" + r.home, "TETHERMUX_TMPDIR=" + r.home, "PATH=/usr/bin:/bin", "SIDE=near"}
	r.Cleanup(func() {
		cancel()
		_ = cmd.Wait()
	})
	return cmd
}

func (r *rig) claude(flags string, args ...string) *exec.Cmd {
	words := slices.Concat([]string{"claude", "-F", r.far.Config, "--name", "team"}, strings.Fields(flags), []string{"wan", "--"}, args)
	return r.command(words...)
}

func (r *rig) output(cmd *exec.Cmd) string {
	r.Helper()
	cmd.Stderr = r.Output()
	out, err := cmd.Output()
	require.NoError(r, err)
	return string(out)
}

// recorded returns a file that the stand-in writes, once it has started.
func (r *rig) recorded(name string) string {
	r.Helper()
	require.Eventually(r, func() bool {
		pid, _ := os.ReadFile(r.far.Home + "/pid")
		return len(pid) > 0
	}, waitTimeout, 10*time.Millisecond, "claude starts")
	text, err := os.ReadFile(filepath.Join(r.far.Home, name))
	require.NoError(r, err)
	return strings.TrimRight(string(text), "\n")
}

func (r *rig) pid() int {
	pid, err := strconv.Atoi(r.recorded("pid"))
	require.NoError(r, err)
	return pid
}

// awaitGone is not satisfied by a process that has ended but has not been reaped.
func (r *rig) awaitGone(pid int) {
	r.Helper()
	require.Eventually(r, func() bool { return syscall.Kill(pid, 0) != nil }, waitTimeout, 10*time.Millisecond, "claude ends")
}
