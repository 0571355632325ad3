package e2e

import (
	"bufio"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
)

// running is a command that has printed its first line.
type running struct {
	*exec.Cmd
	stdout io.ReadCloser
}

func (w *team) startExec(stdin io.Reader, script string) running {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), w.tethermux, "exec", w.name, "--", "sh", "-c", script)
	cmd.Env, cmd.Stdin = w.env, stdin
	stdout, err := cmd.StdoutPipe()
	require.NoError(w.t, err)
	require.NoError(w.t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(w.t, err)
	return running{cmd, stdout}
}

func (r running) status() int {
	_ = r.Wait()
	return r.ProcessState.ExitCode()
}

func TestExec(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "wan")
	mate := w.split("mkdir own; cd own; echo moved; exec cat")
	w.showing("moved")
	data := strings.Repeat(rand.Text()+"\x00\x1b[2J\r\n", 100_000)
	exercise := func() {
		done := w.run(w.env, data, w.tethermux, "exec", "w", "--pane", mate, "--", "sh", "-c", `cat; printf '%s\033' "${PWD##*/} $SIDE $0" >&2; exit 7`, "a b")
		assert.Equal(t, 7, done.status)
		assert.Equal(t, "own far a b\x1b", done.stderr)
		assert.True(t, data == done.stdout+"\n")
		assert.Equal(t, 127, w.cli("exec", "w", "--", "no-such-program").status)

		// Input that the program never reads must not hold up a signal.
		endless, err := os.Open("/dev/zero")
		require.NoError(t, err)
		defer endless.Close()
		trapping := w.startExec(endless, `trap 'exit 9' TERM; echo up; sleep 60 & wait`)
		require.NoError(t, trapping.Process.Signal(syscall.SIGTERM))
		assert.Equal(t, 9, trapping.status())

		flooding := w.startExec(nil, "exec yes")
		require.NoError(t, flooding.stdout.Close())
		assert.Equal(t, 128+int(syscall.SIGPIPE), flooding.status())
	}
	exercise()
	w.detach()
	exercise()
	for _, record := range w.records(decisions("desk.exec")) {
		assert.Equal(t, audit.User, record.Caller)
	}
	assert.Len(t, w.records(decisions("desk.exec")), 8)
}

func TestALostLinkIsNoEndOfInputAndNoSuccess(t *testing.T) {
	for name, lose := range map[string]func(*team){
		"a cut link":      func(w *team) { w.far.WAN.Cut() },
		"a killed daemon": func(w *team) { require.NoError(w.t, syscall.Kill(w.daemon, syscall.SIGKILL)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newRig(t).open("w", "wan")
			stdin, keepOpen, err := os.Pipe()
			require.NoError(t, err)
			defer stdin.Close()
			defer keepOpen.Close()
			reading := w.startExec(stdin, `exec 2>&-; trap 'echo hung up >end; exit' HUP; echo up; cat && echo whole >end`)
			w.ok(w.cli("exec", "w", "--", "true")) // By its end, the keeper holds the pipes of the first.
			lose(w)
			assert.Equal(t, 255, reading.status())
			w.until("the program ends", func() bool { return w.farFile("end") != "" })
			assert.Equal(t, "hung up\n", w.farFile("end"))
		})
	}
}

func TestGetDiffAndFetch(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "wan")
	w.tmux("send-keys", "-t", "%0", `git init -q -b main proj; cd proj; echo one >a; git add a; git -c user.name=a -c user.email=a@a.example commit -qm first; `+
		`echo two >>a; mkdir out; echo new >out/b; ln -s /etc out/link; echo READY$?`, "Enter")
	w.showing("READY0")
	assert.Contains(t, w.ok(w.cli("status", "--json")), `"branch": "main"`)
	assert.Regexp(t, `(?s)\+two.*\+new`, w.ok(w.cli("diff", "w")))

	done := w.cli("get", "w", "out", "a")
	assert.Equal(t, result{stderr: "tethermux: left out out/link: a link"}, result{stderr: strings.TrimSpace(done.stderr), status: done.status})
	assert.Equal(t, "one\ntwo\nnew", w.ok(w.run(w.env, "", "cat", "a", "out/b")))
	assert.Contains(t, w.cli("get", "w", "missing").stderr, "missing: no such file")

	require.NoError(t, os.Symlink(w.tethermux, w.home+"/git-remote-tethermux"))
	git := func(script string) result { return w.run(w.env, "", "sh", "-ec", `PATH=$HOME:$PATH; `+script) }
	assert.Equal(t, "one", w.ok(git("git clone -q tethermux::w clone; cat clone/a")))
	assert.Contains(t, git("cd clone; git push").stderr, "pushing is refused")
	for _, method := range []string{"desk.diff", "desk.fetch"} {
		assert.Len(t, w.records(decisions(method)), 1)
	}
}

func TestTheWorkOfATeammateThatHasEndedCanBeReviewed(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "box", "--detach")
	for _, status := range []string{"0", "1"} {
		name := "mate" + status
		mate := w.split("git init -q " + name + "; cd " + name + "; echo by " + name + " >work; echo moved; read line; exit " + status)
		w.tmux("select-pane", "-t", mate, "-T", name, ";", "set", "-p", "-t", mate, "remain-on-exit", "failed")
		w.ok(w.cli("wait", "w", name, "--match", "moved"))
		w.ok(w.cli("send", "w", name, "bye"))
		assert.Contains(t, w.cli("wait", "w", name, "--match", "never").stderr, "has ended with status "+status)
		assert.Contains(t, w.ok(w.cli("diff", "w", name)), "+by "+name)
	}
	w.upgrade()
	assert.Equal(t, "by mate0", w.ok(w.cli("exec", "w", "--pane", "%1", "--", "cat", "work")))
	w.crash()
	assert.Equal(t, "by mate1", w.ok(w.cli("exec", "w", "--pane", "%2", "--", "cat", "work")))

	require.NoError(t, os.RemoveAll(w.far.Home+"/mate0"))
	assert.Regexp(t, `can't start in .*/mate0: no such file`, w.cli("diff", "w", "mate0").stderr)
}

func TestAGetThatStopsLeavesNothing(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "wan")
	w.ok(w.cli("exec", "w", "--", "sh", "-c", "head -c 20000000 /dev/urandom >large"))
	w.far.WAN.Limit(1 << 20)
	statusAfter := func(stop func(*exec.Cmd)) int {
		cmd := exec.CommandContext(t.Context(), w.tethermux, "get", "w", "large")
		cmd.Env, cmd.Dir = w.env, t.TempDir()
		require.NoError(t, cmd.Start())
		w.until("the copy has begun", func() bool {
			found, _ := filepath.Glob(cmd.Dir + "/*/*")
			return len(found) > 0
		})
		stop(cmd)
		status := running{Cmd: cmd}.status()
		left, _ := os.ReadDir(cmd.Dir)
		assert.Empty(t, left)
		return status
	}
	assert.Equal(t, 130, statusAfter(func(cmd *exec.Cmd) { _ = cmd.Process.Signal(syscall.SIGINT) }))
	assert.Equal(t, 255, statusAfter(func(*exec.Cmd) { w.far.WAN.Cut() }))
}
