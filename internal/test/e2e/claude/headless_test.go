package claude

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type event struct{ Type, Text string }

// headlessRun is a running `tethermux claude --headless`.
type headlessRun struct {
	*rig
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.ReadCloser
	events *bufio.Reader
	stderr strings.Builder
}

func startHeadless(t *testing.T, flags string) *headlessRun {
	t.Helper()
	s := &headlessRun{rig: newRig(t)}
	s.cmd = s.claude("--headless " + flags)
	s.cmd.Stderr, s.cmd.SysProcAttr = &s.stderr, &syscall.SysProcAttr{Setpgid: true}
	var err error
	s.stdin, err = s.cmd.StdinPipe()
	require.NoError(t, err)
	s.stdout, err = s.cmd.StdoutPipe()
	require.NoError(t, err)
	s.events = bufio.NewReader(s.stdout)
	require.NoError(t, s.cmd.Start())
	require.Equal(t, event{"raw", "ready on far in " + s.far.Home}, s.next())
	return s
}

func (s *headlessRun) say(lines ...string) {
	_, err := fmt.Fprintln(s.stdin, strings.Join(lines, "\n"))
	require.NoError(s, err)
}

func (s *headlessRun) next() (e event) {
	s.Helper()
	line, err := s.events.ReadBytes('\n')
	if err != nil {
		s.Fatalf("stdout ended, with status %d: %s", s.status(), &s.stderr)
	}
	require.NoError(s, json.Unmarshal(line, &e))
	return e
}

// ctrlC signals the whole process group, as a terminal does.
func (s *headlessRun) ctrlC() { require.NoError(s, syscall.Kill(-s.cmd.Process.Pid, syscall.SIGINT)) }

func (s *headlessRun) status() int {
	rest, _ := io.ReadAll(s.events)
	assert.Empty(s, string(rest))
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode()
}

func TestHeadlessConversation(t *testing.T) {
	s := startHeadless(t, "")
	const object = `{"type":"user", "mine":1}`
	s.say(`say "hi"`, object, "complain", "big")
	require.NoError(t, s.stdin.Close())

	warm := event{"result", fmt.Sprint("pid ", s.pid())}
	assert.Equal(t, []event{warm, warm, {"result", "complained"}}, []event{s.next(), s.next(), s.next()})
	assert.Equal(t, 9_000_000, len(s.next().Text))
	assert.Equal(t, 3, s.status())
	assert.Contains(t, s.stderr.String(), "a complaint\n")
	assert.Equal(t, `{"type":"user","message":{"role":"user","content":"say \"hi\""}}`+"\n"+object, s.recorded("turns"))

	trail := s.output(s.command("audit", "team", "--json"))
	assert.Contains(t, trail, `"stream-json"`, "the launch is on record")
	assert.Contains(t, trail, `"status":3`, "the exit is on record")
}

func TestHeadlessSurvivesCuts(t *testing.T) {
	s := startHeadless(t, "")
	s.say("count", "after")
	require.NoError(t, s.stdin.Close())
	for n := range 20000 {
		if n%4000 == 1 {
			s.far.WAN.Cut()
		}
		require.Equal(t, event{"n", fmt.Sprintf("%0500d", n)}, s.next())
	}
	assert.Equal(t, event{"result", "counted"}, s.next())
	s.far.WAN.Cut()
	assert.Equal(t, "result", s.next().Type)
	assert.Equal(t, 3, s.status())
	assert.Equal(t, 1, strings.Count(s.recorded("turns"), "after"))
	assert.Greater(t, s.far.WAN.Accepted(), 4)
}

func TestHeadlessCtrlC(t *testing.T) {
	for _, transport := range []string{"builtin", "openssh"} {
		t.Run(transport, func(t *testing.T) {
			s := startHeadless(t, "--transport "+transport)
			s.say("hang", "next", "deaf")
			require.Equal(t, "hanging", s.next().Type)
			s.ctrlC()
			require.Equal(t, event{"result", "interrupted"}, s.next())
			require.Equal(t, "result", s.next().Type)
			require.Equal(t, "hanging", s.next().Type)

			// Signals that overlap count as one, so the second waits for a sign of the first.
			s.ctrlC()
			require.Equal(t, "ignored", s.next().Type)
			s.ctrlC()
			require.Equal(t, "term", s.next().Type)
			assert.Equal(t, 128+int(syscall.SIGKILL), s.status())
			s.awaitGone(s.pid())
		})
	}
}

func TestHeadlessStopsWhenNobodyReads(t *testing.T) {
	s := startHeadless(t, "")
	require.NoError(t, s.stdout.Close())
	s.say("count")
	assert.NotZero(t, s.status())
	assert.Error(t, syscall.Kill(s.pid(), 0), "claude has ended by then")
}

func TestHeadlessOrphanIsStopped(t *testing.T) {
	s := startHeadless(t, "")
	s.say("deaf")
	require.Equal(t, "hanging", s.next().Type)
	require.NoError(t, s.cmd.Process.Signal(os.Kill))
	s.awaitGone(s.pid())
}
