package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shell runs a script in which "$@" is tethermux with these arguments.
func (r *rig) shell(script string, args ...string) result {
	return r.run(r.env, "", append([]string{"sh", "-c", script, "sh", r.tethermux}, args...)...)
}

func (r *rig) nearFile(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.home, name)) // empty until it exists
	return string(text)
}

func TestRedirectedStreamsAreExact(t *testing.T) {
	r := newRig(t)
	var every []byte
	for b := range 256 {
		every = append(every, byte(b))
	}
	data := bytes.Repeat(every, 10_000)
	require.NoError(t, os.WriteFile(filepath.Join(r.home, "in"), data, 0o600))
	done := r.shell(`"$@" <in >out`, "ssh", "-F", r.far.Config, "box", "--", "sh", "-c", `cat; printf 'a\033b\n' >&2; exit 7`)
	assert.Equal(t, 7, done.status)
	assert.True(t, strings.HasSuffix(done.stderr, "a\x1bb\n"), done.stderr)
	assert.True(t, string(data) == r.nearFile("out"))
	assert.Equal(t, "far", r.ok(r.shell(`echo 'echo $SIDE' | "$@"`, "ssh", "-F", r.far.Config, "box")))
}

func TestAReaderThatLeavesStopsTheCommand(t *testing.T) {
	r := newRig(t)
	done := r.shell(`{ "$@"; echo $? >status; } | head -n 1`, r.ssh("w", "box", "--", "sh", "-c", "echo $$; exec yes")...)
	assert.Equal(t, "141\n", r.nearFile("status"), done.stderr)
	r.until("yes ends", func() bool { return !alive(number(t, done.stdout)) })

	done = r.shell(`"$@" 1</dev/null`, r.ssh("w", "box", "--", "echo", "lost")...)
	assert.Equal(t, 1, done.status)
	assert.Contains(t, done.stderr, "the output is incomplete")
}

func TestTeammatesOutliveARedirectedCommand(t *testing.T) {
	r := newRig(t)
	done := r.cli(r.ssh("w", "box", "--", "sh", "-c", "tmux split-window -d 'echo goes on; exec cat'; echo started; exit 3")...)
	t.Cleanup(func() { r.cli("kill", "w") })
	assert.Equal(t, 3, done.status)
	assert.Equal(t, "started", done.stdout)
	assert.Contains(t, done.stderr, "tethermux attach w")
	r.start("attach", "w")
	r.showing("goes on")
}

func TestARedirectedCommandTakesOnlyItsOwnKeysAndStopsOnCtrlC(t *testing.T) {
	r := newRig(t)
	const near = `trap : INT; "$@" | { read -r x; stty -icanon </dev/tty; echo pager; dd bs=1 count=1 </dev/tty >key 2>&-; stty icanon </dev/tty; echo left; cat; }`
	const far = `trap 'echo stopped >trapped; exit' TERM; echo up; printf '\033]2;title\007' >&2; while read -r x; do echo "got $x"; done`
	argv := append([]string{"new-session", "-d", "-P", "-F", "#{pane_id}", "sh", "-c", near + "; exec cat", "sh", r.tethermux}, r.ssh("w", "box", "--", "sh", "-c", far)...)
	pane := r.viewer(argv...)
	r.showing("pager")
	r.showing("]2;title")
	r.viewer("send-keys", "-t", pane, "q")
	r.showing("left")
	r.viewer("send-keys", "-t", pane, "line", "Enter")
	r.showing("got line")
	r.viewer("send-keys", "-t", pane, "C-c")
	r.until("the command is stopped", func() bool { return r.farFile("trapped") != "" })
}

func TestOutputWaitsForALinkThatIsDown(t *testing.T) {
	r := newRig(t)
	const script = "echo first; until [ -e go ]; do sleep 0.05; done; echo more; echo >ended"
	done := make(chan result, 1)
	go func() { done <- r.shell(`exec "$@" >out`, r.ssh("w", "wan", "--", "sh", "-c", script)...) }()
	r.until("output", func() bool { return r.nearFile("out") != "" })
	r.far.WAN.Down()
	require.NoError(t, os.WriteFile(filepath.Join(r.far.Home, "go"), nil, 0o600))
	r.until("the command ends", func() bool { return r.farFile("ended") != "" })
	r.far.WAN.Heal()
	r.ok(<-done)
	assert.Equal(t, "first\nmore\n", r.nearFile("out"))
}

func TestAFileGetsEveryByteAcrossLostLinks(t *testing.T) {
	const lines = 600_000
	r := newRig(t)
	r.far.WAN.Limit(1 << 20)
	out := filepath.Join(r.home, "out")
	done := make(chan result, 1)
	go func() {
		done <- r.run(r.env, "", append([]string{"sh", "-c", `exec "$@" > out`, "sh", r.tethermux}, r.ssh("w", "wan", "--", "seq", fmt.Sprint(lines))...)...)
	}()
	for _, size := range []int64{200_000, 1_500_000} {
		r.until("output", func() bool {
			info, err := os.Stat(out)
			return err == nil && info.Size() > size
		})
		r.far.WAN.Cut()
	}
	ended := <-done
	require.Zero(t, ended.status, ended.stderr)
	assert.Contains(t, ended.stderr, "reconnecting")
	var want strings.Builder
	for n := range lines {
		fmt.Fprintf(&want, "%d\n", n+1)
	}
	got, err := os.ReadFile(out)
	require.NoError(t, err)
	assert.True(t, want.String() == string(got), "%d bytes came, and %d were written", len(got), want.Len())
}

func TestARedirectedCommandFailsAtOnceIfItsDaemonCrashes(t *testing.T) {
	// Each takes the end of its input for a true one, as it would under ssh.
	for name, afterwards := range map[string]string{"exits": "exit 0", "runs on": "exec sleep 60", "headless": "exit 0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			program := r.far.Home + "/program"
			require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\ntmux display -p '#{pid}' >daemon; cat >/dev/null; "+afterwards), 0o700))
			args := r.ssh("w", "box", "--", program)
			if name == "headless" {
				r.configure("[agent]\nprogram = '" + program + "'")
				args = []string{"claude", "-F", r.far.Config, "--name", "w", "box", "--headless"}
			}
			t.Cleanup(func() { r.cli("kill", "w") })
			done := make(chan result, 1)
			go func() { done <- r.shell(`mkfifo open; exec "$@" <>open >out`, args...) }()
			r.until("it runs", func() bool { return r.farFile("daemon") != "" })
			require.NoError(t, syscall.Kill(number(t, strings.TrimSpace(r.farFile("daemon"))), syscall.SIGKILL))
			ended := <-done
			assert.Positive(t, ended.status)
			assert.Regexp(t, "output (is|are) incomplete", ended.stderr)
		})
	}
}
