package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/test/testrig"
)

// rig is two machines. Far has SIDE=far and its own home; near has SIDE=near and the user's tmux, the viewer.
type rig struct {
	t               *testing.T
	far             *testrig.SSHD
	home, tethermux string
	tmuxPath        string
	env             []string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, tethermux: testrig.Binary(t), tmuxPath: testrig.Tool(t, "tmux"), home: testrig.ShortDir(t)}
	r.far = testrig.StartSSHD(t, testrig.SSHDOptions{})
	r.env = []string{
		"SIDE=near", "HOME=" + r.home, "TETHERMUX_TMPDIR=" + r.home, "PATH=" + os.Getenv("PATH"),
		"TERM=xterm-256color", "LANG=C.UTF-8", "SHELL=/bin/sh",
	}
	r.viewer("new-session", "-d", "-s", "keep", "cat")
	t.Cleanup(func() { r.viewer("kill-server") })
	return r
}

type result struct {
	stdout, stderr string
	status         int
}

func (r *rig) run(env []string, stdin string, argv ...string) result {
	ctx, cancel := context.WithTimeout(context.Background(), testrig.Timeout)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = env
	cmd.Dir = r.home
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // no prompt can reach the tester's terminal
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return result{stderr: err.Error(), status: -1}
	}
	return result{strings.TrimRight(stdout.String(), "\n"), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r *rig) ok(done result) string {
	r.t.Helper()
	require.Zero(r.t, done.status, done.stderr)
	return done.stdout
}

func (r *rig) cli(args ...string) result {
	return r.run(r.env, "", append([]string{r.tethermux}, args...)...)
}

func (r *rig) viewer(args ...string) string {
	return r.run(r.env, "", append([]string{r.tmuxPath, "-u", "-f", os.DevNull, "-S", r.home + "/viewer"}, args...)...).stdout
}

// start runs tethermux in a new window of the viewer, which stays and shows its status, and returns that pane.
func (r *rig) start(args ...string) string {
	const script = `"$@"; echo "EXIT=$? $(stty -a | grep -c -e -icanon)"; exec cat`
	return r.viewer(append([]string{"new-session", "-d", "-P", "-F", "#{pane_id}", "-x", "200", "-y", "50", "sh", "-c", script, "sh", r.tethermux}, args...)...)
}

func (r *rig) ssh(name, host string, more ...string) []string {
	return append([]string{"ssh", "-F", r.far.Config, "--name", name, host}, more...)
}

func (r *rig) configure(toml string) {
	dir := r.home + "/.config/tethermux"
	require.NoError(r.t, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/config.toml", []byte(toml), 0o600)))
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	testrig.Until(r.t, what, holds, r.viewerText)
}

func (r *rig) viewerPanes() []string {
	return strings.Fields(r.viewer("list-panes", "-a", "-F", "#{pane_id}", "-f", "#{!=:#{session_name},keep}"))
}

func (r *rig) screen(pane string) string { return r.viewer("capture-pane", "-p", "-J", "-t", pane) }

func (r *rig) viewerText() (text string) {
	for _, pane := range r.viewerPanes() {
		text += pane + ": " + r.screen(pane) + "\n"
	}
	return text
}

// showing waits for a pane of the viewer to show the text, and returns it.
func (r *rig) showing(text string) (found string) {
	r.t.Helper()
	r.until("the viewer shows "+text, func() bool {
		return slices.ContainsFunc(r.viewerPanes(), func(pane string) bool {
			found = pane
			return strings.Contains(r.screen(pane), text)
		})
	})
	return found
}

// exits waits for the tethermux in a pane to end with a status, and with the terminal restored.
func (r *rig) exits(pane string, status int) string {
	r.t.Helper()
	r.until("tethermux exits", func() bool { return strings.Contains(r.screen(pane), "EXIT=") })
	shown := r.screen(pane)
	require.Contains(r.t, shown, "EXIT="+strconv.Itoa(status)+" 0")
	return shown
}

func (r *rig) panesAre(n int) {
	r.t.Helper()
	r.until(strconv.Itoa(n)+" panes on the viewer", func() bool { return len(r.viewerPanes()) == n })
}

// proxyOf returns the pid of the tethermux that start ran in a pane.
func (r *rig) proxyOf(pane string) int {
	shell := r.viewer("display-message", "-p", "-t", pane, "#{pane_pid}")
	for line := range strings.Lines(r.ok(r.run(r.env, "", "ps", "-A", "-o", "pid=", "-o", "ppid="))) {
		if fields := strings.Fields(line); fields[1] == shell {
			return number(r.t, fields[0])
		}
	}
	require.FailNow(r.t, "no proxy runs in "+pane)
	return 0
}

func (r *rig) farFile(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.far.Home, name)) // empty until it exists
	return string(text)
}

// team is a workspace whose lead is a shell. Its tmux calls are made with the lead's environment.
type team struct {
	*rig
	name, lead string
	farEnv     []string
	bin        string
	daemon     int
}

func (r *rig) open(name, host string, flags ...string) *team {
	r.t.Helper()
	const lead = `{ command -v tmux; env; } > "$0.new" && mv "$0.new" "$0"; echo "lead is $SIDE"; PS1='$ ' exec sh`
	w := &team{rig: r, name: name}
	note := name + ".env"
	_ = os.Remove(filepath.Join(r.far.Home, note)) // an earlier team of this name may have left it
	w.lead = r.start(r.ssh(name, host, append(flags, "--", "sh", "-c", lead, note)...)...)
	r.until("the lead runs", func() bool { return r.farFile(note) != "" })
	lines := strings.Split(strings.TrimSpace(r.farFile(note)), "\n")
	w.bin = filepath.Dir(lines[0])
	w.farEnv = lines[1:]
	w.daemon = number(r.t, w.show("%0", "pid"))
	r.t.Cleanup(func() {
		if w.try("kill-server").status == 0 {
			r.until("the daemon ends", func() bool { return !alive(w.daemon) })
		}
	})
	if !slices.Contains(flags, "--detach") {
		r.until("the lead shows", func() bool { return strings.Contains(r.screen(w.lead), "lead is far") })
	}
	return w
}

func (w *team) try(args ...string) result {
	return w.run(w.farEnv, "", append([]string{w.bin + "/tmux"}, args...)...)
}

func (w *team) tmux(args ...string) string {
	w.t.Helper()
	return w.ok(w.try(args...))
}

func (w *team) split(command string) string {
	w.t.Helper()
	return w.tmux("split-window", "-d", "-P", "-F", "#{pane_id}", "-c", w.far.Home, command)
}

func (w *team) show(pane, variable string) string {
	w.t.Helper()
	return w.tmux("display-message", "-p", "-t", pane, "#{"+variable+"}")
}

// detach leaves with the key, and clears the viewer.
func (w *team) detach() {
	w.t.Helper()
	w.viewer("send-keys", "-t", w.lead, "C-]", "d")
	w.exits(w.lead, 0)
	w.viewer("kill-pane", "-t", w.lead)
	w.panesAre(0)
}

func (w *team) attach() { w.lead = w.start("attach", w.name) }

func (w *team) records(keep func(audit.Record) bool) (kept []audit.Record) {
	w.t.Helper()
	for line := range bytes.Lines([]byte(w.ok(w.cli("audit", w.name, "--json")))) {
		var record audit.Record
		require.NoError(w.t, json.Unmarshal(line, &record))
		if keep(record) {
			kept = append(kept, record)
		}
	}
	return kept
}

func decisions(method string) func(audit.Record) bool {
	return func(r audit.Record) bool { return r.Event == audit.Decision && string(r.Method) == method }
}

func events(what string) func(audit.Record) bool {
	return func(r audit.Record) bool { return r.What == what }
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(text))
	require.NoError(t, err)
	return n
}

func setting(t *testing.T, name, fallback string) int {
	t.Helper()
	return number(t, cmp.Or(os.Getenv(name), fallback))
}

// alive is false for a zombie too, which a container's init may never reap.
func alive(pid int) bool {
	if stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat"); err == nil {
		return !bytes.Contains(stat, []byte(") Z "))
	}
	return syscall.Kill(pid, 0) == nil
}

// find returns the first path that matches, or "".
func (r *rig) find(pattern string) string {
	paths, _ := filepath.Glob(pattern) // the patterns are well formed
	return append(paths, "")[0]
}
