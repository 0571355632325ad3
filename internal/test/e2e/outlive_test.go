package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/keeper"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

// killWithKeeper loses a workspace, by leaving nobody to replace its daemon.
func killWithKeeper(t *testing.T, daemon int, signal syscall.Signal) {
	keeper := procinfo.Parent(daemon)
	require.NoError(t, syscall.Kill(keeper, syscall.SIGKILL))
	testrig.Until(t, "the keeper ends", func() bool { return !alive(keeper) })
	require.NoError(t, syscall.Kill(daemon, signal))
}

func (w *team) socket() string {
	socket, _, _ := strings.Cut(environ.Get(w.farEnv, "TMUX"), ",")
	return socket
}

// crash kills the daemon, and returns once another serves.
func (w *team) crash() {
	require.NoError(w.t, syscall.Kill(w.daemon, syscall.SIGKILL))
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
	testrig.AwaitDaemon(w.t, w.socket())
	w.daemon = number(w.t, w.show("%0", "pid"))
}

// upgrade returns the folder of the next daemon's program.
func (w *team) upgrade() string {
	bin, _ := testrig.Upgrade(w.t, w.socket())
	w.daemon = number(w.t, w.show("%0", "pid"))
	return bin
}

// background starts a call, and returns its input and its output.
func (w *team) background(args ...string) (io.Writer, *bufio.Scanner) {
	cmd := exec.CommandContext(w.t.Context(), w.bin+"/tmux", args...)
	cmd.Env = w.farEnv
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	require.NoError(w.t, cmd.Start())
	w.t.Cleanup(func() { _ = cmd.Wait() })
	return in, bufio.NewScanner(out)
}

func TestABusyTeamLosesNothingToAnUpgrade(t *testing.T) {
	const panes, lines = 256, 300000
	r := newRig(t)
	r.configure("policy.max_panes = 300\npolicy.calls_per_second = 100000")
	w := r.open("w", "box", "--detach")
	open := func(command string) string { return w.tmux("new-window", "-d", "-P", "-F", "#D", command) }
	blocked := open(`printf '\033]7501;state=blocked:kind=question\033\\'; exec cat`)
	mouse := open(`printf '\033[?1049h\033[?1003hfull screen'; exec cat`)
	flood := open(fmt.Sprintf("read -r go; seq %d; exec cat", lines))
	w.tmux(strings.Fields(strings.Repeat("new-window -d cat ; ", panes-4))...)
	w.ok(w.cli("wait", "w", blocked, "--until", "blocked"))
	facts := func() string {
		return w.tmux("list-panes", "-a", "-F", "#D #{pane_pid} #{alternate_on}#{mouse_all_flag}", ";", "capture-pane", "-p", "-t", mouse)
	}
	before := facts()
	require.Contains(t, before, "full screen")
	says := func(out *bufio.Scanner, want string) {
		for out.Scan() && out.Text() != want {
		}
		require.Equal(t, want, out.Text())
	}
	_, waiter := w.background("display-message", "-p", "waits", ";", "wait-for", "go", ";", "display-message", "-p", "woken")
	says(waiter, "waits")
	commands, control := w.background("-C", "attach", "-f", "no-output")
	fmt.Fprintln(commands, "display-message -p first")
	says(control, "first")

	w.tmux("pipe-pane", "-t", flood, "cat > "+w.far.Home+"/flood", ";", "send-keys", "-t", flood, "Enter")
	w.until("the flood runs", func() bool { return w.farFile("flood") != "" })
	w.upgrade()

	assert.Equal(t, before, facts())
	w.tmux("wait-for", "-S", "go")
	says(waiter, "woken")
	fmt.Fprintln(commands, "display-message -p second")
	says(control, "second")
	w.until("the flood ends", func() bool { return strings.HasSuffix(w.farFile("flood"), fmt.Sprint(lines, "\r\n")) })
	assert.Len(t, strings.Fields(w.farFile("flood")), lines)
	w.ok(w.cli("wait", "w", blocked, "--until", "blocked", "--timeout", "5s"))
	assert.Contains(t, w.ok(w.cli("status")), "w runs tethermux 99")

	w.crash()
	assert.Equal(t, strings.SplitAfterN(before, "\n", panes+1)[:panes], strings.SplitAfterN(facts(), "\n", panes+1)[:panes])
	w.ok(w.cli("wait", "w", blocked, "--until", "blocked", "--timeout", "5s"))
}

func TestATeamStaysWithItsDaemonIfTheNextCannotRun(t *testing.T) {
	w := newRig(t).open("w", "box")
	own := testrig.AwaitDaemon(t, w.socket()).Program
	offer := func(name, script string) keeper.Greeting {
		program := w.far.Home + "/" + name
		require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700))
		conn, err := sock.Dial(w.socket())
		require.NoError(t, err)
		defer conn.Close()
		answer, err := keeper.Greeting{Protocol: wire.Version, Program: program, Release: "99 x 0"}.Ask(conn)
		require.NoError(t, err)
		_, _ = io.Copy(io.Discard, conn)
		return answer
	}
	assert.Contains(t, offer("broken", "echo no such CPU >&2; exit 1").Refusal, "no such CPU")
	assert.True(t, alive(w.daemon))

	assert.Empty(t, offer("late", `test -n "$TETHERMUX_TRIAL"`).Program, "it fails only after its trial")
	assert.Equal(t, own, testrig.AwaitDaemon(t, w.socket()).Program)
	w.split("echo mate; exec cat")
	w.showing("mate")
}

func TestAnAgentsStateOutlivesACrashThatFollowsItsChange(t *testing.T) {
	w := newRig(t).open("w", "box", "--detach")
	// A bell's state is known only to the daemon, so the next one cannot find it on the screen.
	rang := w.split(`printf '\a'; exec cat`)
	done := w.split(`printf '\033]7501;state=done:msg=c2hpcHBlZA==\a'; exec cat`)
	w.ok(w.cli("wait", "w", done, "--until", "done"))
	w.ok(w.cli("wait", "w", rang, "--until", "blocked"))
	agents := func() []string {
		return regexp.MustCompile(`(?s)"agent": \{.*?\}`).FindAllString(w.ok(w.cli("status", "--json")), -1)
	}
	before := agents()
	require.Regexp(t, `(?s)rang the bell.*shipped`, strings.Join(before, ""))
	w.crash()
	assert.Equal(t, before, agents())
}

func TestAnEndedAgentsLastMessageOutlivesAnUpgrade(t *testing.T) {
	w := newRig(t).open("w", "box", "--detach")
	program := filepath.Join(w.far.Home, "agent")
	require.NoError(t, os.WriteFile(program, []byte(exampleLead), 0o700))
	closed, dead := w.split("HOME=~/closed exec "+program), w.split("HOME=~/dead exec "+program)
	w.tmux("set-option", "-p", "-t", dead, "remain-on-exit", "on")
	for _, pane := range []string{closed, dead} {
		w.ok(w.cli("wait", "w", pane, "--until", "done"))
		w.tmux("send-keys", "-t", pane, "C-d")
	}
	w.until("both have ended", func() bool { return w.tmux("list-panes", "-F", "#{pane_dead}") == "0\n1" })
	w.upgrade()
	for _, pane := range []string{closed, dead} {
		assert.Equal(t, "at your service", w.ok(w.cli("read", "w", pane, "--last")), pane)
	}
}

func TestTheKeeperGivesUpOnDaemonsThatKeepDyingAndSparesThePanes(t *testing.T) {
	w := newRig(t).open("w", "box", "--detach")
	mate := w.split("echo before; exec cat")
	w.ok(w.cli("wait", "w", mate, "--match", "before"))
	process, parent := number(t, w.show(mate, "pane_pid")), procinfo.Parent(w.daemon)
	var deaths int
	w.until("the keeper answers by itself", func() bool {
		conn, err := sock.Dial(w.socket())
		require.NoError(t, err)
		defer conn.Close()
		answer, err := keeper.Greeting{}.Ask(conn)
		for _, pid := range procinfo.Sessions([]int{parent})[parent] {
			if pid != parent && syscall.Kill(pid, syscall.SIGKILL) == nil {
				deaths++
			}
		}
		return err == nil && answer.Program == ""
	})
	assert.GreaterOrEqual(t, deaths, 20)
	assert.Equal(t, []int{parent}, procinfo.Sessions([]int{parent})[parent], "no daemon runs")
	assert.True(t, alive(process))

	w.attach()
	testrig.AwaitDaemon(t, w.socket())
	w.daemon = number(t, w.show("%0", "pid"))
	assert.Equal(t, process, number(t, w.show(mate, "pane_pid")))
	w.showing("before")
}

func TestATeamThatDiedStaysUntilItIsKilled(t *testing.T) {
	w := newRig(t).open("w", "box", "--detach")
	require.NoError(t, syscall.Kill(number(t, w.show("%0", "pane_pid")), syscall.SIGKILL))
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
	for range 2 {
		assert.Regexp(t, `error .* died: its lead exited with status 137\n.*tethermux resume w`, w.ok(w.cli("status")))
		assert.Regexp(t, `w  crashed on box .* ago: its lead exited with status 137`, w.ok(w.cli("ls")))
		w.ok(w.cli("read", "w", "lead"))
	}
	w.ok(w.cli("kill", "w"))
	assert.Equal(t, "[]", w.ok(w.cli("ls", "--json")))
	assert.Equal(t, "[]", w.ok(w.cli("ls", "--json", "-F", w.far.Config, "box")))
}

func TestASandboxThatHidesItsSocketIsEnded(t *testing.T) {
	if exec.Command("bwrap", "--bind", "/", "/", "true").Run() != nil {
		t.Skip("bubblewrap cannot run here")
	}
	r := newRig(t)
	r.configure(`policy.sandbox = ["bwrap", "--bind", "/", "/", "--dev", "/dev", "--tmpfs", "{private}"]`)
	done := r.cli(r.ssh("w", "box", "--detach", "--", "sh", "-c", "echo $$ > pid; exec sleep 600")...)
	assert.Equal(t, 1, done.status)
	assert.Contains(t, done.stderr, "cannot be reached from outside its sandbox")
	if pid := strings.TrimSpace(r.farFile("pid")); pid != "" {
		r.until("the lead ends", func() bool { return !alive(number(t, pid)) })
	}
}
