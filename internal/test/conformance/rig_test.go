//go:build viewers

package conformance

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

const waitTimeout = 30 * time.Second

// rig is a home of its own, in which one workspace runs.
type rig struct {
	*testing.T
	binary, dir string
	env         []string
	// shim is how to run the far tmux from outside.
	shim []string
	// describe says what the user sees, for a failure's message.
	describe func() string
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, binary: testrig.Binary(t), dir: testrig.ShortDir(t), describe: func() string { return "" }}
	r.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "TETHERMUX_TMPDIR=" + r.dir, "TMPDIR=" + r.dir, "XDG_RUNTIME_DIR=" + r.dir,
		"SHELL=/bin/sh", "LANG=C.UTF-8", "TERM=xterm-256color",
	}
	t.Cleanup(func() { _, _ = r.try(r.binary, "kill", "w") })
	return r
}

func (r *rig) write(name, text string) string {
	path := filepath.Join(r.dir, name)
	require.NoError(r, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(r, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (r *rig) lead() []string {
	return []string{"sh", r.write("lead.sh", `printf '%s\n' "TMUX=$TMUX" "TMUX_PANE=$TMUX_PANE" "$(command -v tmux)" end >"$HOME/shim"; `+echo("lead"))}
}

// launch is the command for the user's pane, which stays open after tethermux has ended.
func (r *rig) launch(viewer string) []string {
	lead := strings.Join(r.lead(), " ")
	return []string{"sh", r.write("launch.sh", fmt.Sprintf(`'%s' local --name w --viewer %s -- %s; : >"$HOME/ended"; exec cat`, r.binary, viewer, lead))}
}

func (r *rig) awaitLead() {
	r.until("the lead starts", func() bool {
		text, _ := os.ReadFile(filepath.Join(r.dir, "shim"))
		lines, whole := strings.CutSuffix(string(text), "\nend\n")
		r.shim = append([]string{"env"}, strings.Split(lines, "\n")...)
		return whole
	})
}

func (r *rig) awaitEnd() {
	r.Helper()
	r.until("the proxy exits", func() bool { _, err := os.Stat(filepath.Join(r.dir, "ended")); return err == nil })
}

func (r *rig) far(args ...string) string {
	r.Helper()
	return r.run(slices.Concat(r.shim, args)...)
}

func (r *rig) try(argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = r.env
	cmd.Dir = r.dir
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (r *rig) run(argv ...string) string {
	r.Helper()
	out, err := r.try(argv...)
	require.NoError(r, err, "%q: %s", argv, out)
	return out
}

// serve starts a program that ends with the test.
func (r *rig) serve(cmd *exec.Cmd) {
	log, err := os.Create(filepath.Join(r.dir, filepath.Base(cmd.Path)+".log"))
	require.NoError(r, err)
	cmd.Env = r.env
	cmd.Dir = r.dir
	cmd.Stdout = log
	cmd.Stderr = log
	require.NoError(r, cmd.Start())
	r.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		log.Close()
		if r.Failed() {
			output, _ := os.ReadFile(log.Name())
			r.Logf("%s output:\n%s", cmd.Path, output)
		}
	})
}

// soon reports whether a condition comes to hold in time.
func soon(wait time.Duration, holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > wait {
			return false
		}
	}
	return true
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	testrig.Until(r, what, holds, r.describe)
}
