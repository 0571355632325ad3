package client

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

// TestMain plays the client when it is started through a symlink, since that may exec another program.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "tmux":
		os.Exit(Tmux(os.Args[1:]))
	case "call":
		os.Exit(Call())
	}
	os.Exit(m.Run())
}

// pane is the surroundings of one call, with the test as its daemon.
type pane struct {
	*testing.T
	dir, socket    string
	listener       *net.UnixListener
	stdout, stderr strings.Builder
}

func newPane(t *testing.T) *pane {
	dir, err := filepath.EvalSymlinks(testrig.ShortDir(t))
	require.NoError(t, err)
	p := &pane{T: t, dir: dir, socket: dir + "/tethermux-" + strconv.Itoa(os.Getuid()) + "/f/" + wire.DaemonSocket + "w"}
	self, err := os.Executable()
	require.NoError(t, err)
	p.symlink(self, "bin/tmux")
	p.symlink(self, "bin/call")
	require.NoError(t, os.MkdirAll(filepath.Dir(p.socket), 0o700))
	p.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: p.socket})
	require.NoError(t, err)
	require.NoError(t, p.listener.SetDeadline(time.Now().Add(time.Minute)))
	t.Cleanup(func() { _ = p.listener.Close() })
	return p
}

func (p *pane) symlink(target, name string) {
	require.NoError(p, os.MkdirAll(filepath.Dir(p.dir+"/"+name), 0o700))
	require.NoError(p, os.Symlink(target, p.dir+"/"+name))
}

func (p *pane) script(name, text string) {
	require.NoError(p, os.MkdirAll(filepath.Dir(p.dir+"/"+name), 0o700))
	require.NoError(p, os.WriteFile(p.dir+"/"+name, []byte("#!/bin/sh\n"+text), 0o700))
}

func (p *pane) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
	p.Cleanup(cancel)
	p.stdout.Reset()
	p.stderr.Reset()
	cmd := exec.CommandContext(ctx, p.dir+"/bin/"+program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, &p.stdout, &p.stderr
	cmd.Env = []string{"PATH=" + p.dir + "/bin", "TMUX=" + p.socket + ",1,0", "TMUX_PANE=%3", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + p.dir}
	return cmd
}

// serve starts a call, and returns the daemon's end of it. The daemon replies with the code that it is sent.
func (p *pane) serve(cmd *exec.Cmd, method link.Method[wire.Invocation, wire.ExitCode]) (*link.Stream, wire.Invocation, chan<- wire.ExitCode) {
	require.NoError(p, cmd.Start())
	socket, err := p.listener.Accept()
	require.NoError(p, err)
	conn := link.New(socket, link.Options{Accepted: true})
	p.Cleanup(func() { conn.Close(0) })
	var got wire.Invocation
	called, code := make(chan *link.Stream), make(chan wire.ExitCode)
	p.Cleanup(func() { close(code) })
	conn.Handle(method.Handle(func(s *link.Stream, invocation wire.Invocation) (wire.ExitCode, error) {
		got = invocation
		called <- s
		return <-code, nil
	}))
	go conn.ServeUntil(conn.Context())
	stream := <-called
	return stream, got, code
}

func (p *pane) status(cmd *exec.Cmd) int {
	if cmd.Process == nil {
		require.NoError(p, cmd.Start())
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func TestFlagsThatChooseTheServer(t *testing.T) {
	t.Setenv("TMUX", "/ours/d-w,12,0")
	t.Setenv("TMUX_TMPDIR", "/")
	work := "/tmux-" + strconv.Itoa(os.Getuid()) + "/work"
	for args, want := range map[string]string{
		"": "/ours/d-w", "ls": "/ours/d-w", "-u2 ls": "/ours/d-w", "-S": "/ours/d-w",
		"capture-pane -S -5": "/ours/d-w", "-f -S ls": "/ours/d-w", "-- -S /s": "/ours/d-w", "-f/a/Lib ls": "/ours/d-w",
		"-S /s ls": "/s", "-uS/s ls": "/s", "-L work -S /s": "/s", "-S /s -L work": "/s",
		"-L work ls": work, "-2Lwork": work, "-f conf -L work": work,
	} {
		assert.Equal(t, want, scanFlags(strings.Fields(args)).socket(), args)
	}
	for args, want := range map[string]bool{"-V": true, "-uV": true, "-LV": false, "-L -V": false, "ls -V": false} {
		assert.Equal(t, want, scanFlags(strings.Fields(args)).version, args)
	}
}

func TestCallIsSentAndItsAnswerPrinted(t *testing.T) {
	p := newPane(t)
	cmd := p.command("tmux", "send-keys", "", "\xff\n")
	daemon, got, code := p.serve(cmd, wire.Invoke)
	assert.Equal(t, cmd.Args[1:], got.Argv)
	assert.Subset(t, got.Env, cmd.Env)
	assert.Equal(t, p.dir, got.Dir)
	assert.Zero(t, got.Size)

	daemon.Post([]byte("out"))
	link.Post(daemon, wire.CallEvent{Stderr: []byte("err")})
	code <- 7
	assert.Equal(t, 7, p.status(cmd))
	assert.Equal(t, "out", p.stdout.String())
	assert.Equal(t, "err", p.stderr.String())
}

func TestStdinIsReadOnlyWhenAskedFor(t *testing.T) {
	p := newPane(t)
	text := strings.Repeat("0123456789", link.Window/5)
	require.NoError(t, os.WriteFile(p.dir+"/input", []byte(text), 0o600))
	input, err := os.Open(p.dir + "/input")
	require.NoError(t, err)
	defer input.Close()

	cmd := p.command("tmux", "ls")
	cmd.Stdin = input
	_, _, code := p.serve(cmd, wire.Invoke)
	code <- 0
	require.Zero(t, p.status(cmd))

	cmd = p.command("call")
	cmd.Stdin = input
	daemon, _, code := p.serve(cmd, wire.CallRelay)
	link.Post(daemon, wire.CallEvent{WantStdin: true})
	got, err := io.ReadAll(daemon)
	require.NoError(t, err)
	assert.True(t, text == string(got), "%d bytes came of %d", len(got), len(text))
	code <- 0
	assert.Zero(t, p.status(cmd))
}

func TestTerminalIsRestoredWhenTheDaemonDies(t *testing.T) {
	p := newPane(t)
	master, tty, err := pty.Open()
	require.NoError(t, err)
	defer master.Close()
	defer tty.Close()
	require.NoError(t, pty.Setsize(master, &pty.Winsize{Cols: 100, Rows: 30}))
	modes := func() term.State {
		state, err := term.GetState(int(tty.Fd()))
		require.NoError(t, err)
		return *state
	}
	cooked := modes()

	cmd := p.command("tmux", "attach")
	cmd.Stdin = tty
	daemon, got, _ := p.serve(cmd, wire.Invoke)
	assert.Equal(t, wire.Size{Cols: 100, Rows: 30}, got.Size)
	link.Post(daemon, wire.CallEvent{Raw: new(true)})
	require.Eventually(t, func() bool { return modes() != cooked }, time.Minute, time.Millisecond)

	daemon.Conn().Close(0)
	assert.Equal(t, 1, p.status(cmd))
	assert.Equal(t, "server exited unexpectedly\n", p.stderr.String())
	assert.Equal(t, cooked, modes())
}

func TestWithoutADaemon(t *testing.T) {
	p := newPane(t)
	require.NoError(t, p.listener.Close())
	assert.Equal(t, 1, p.status(p.command("tmux", "ls")))
	assert.Equal(t, "no server running on "+p.socket+"\n", p.stderr.String())
	assert.Zero(t, p.status(p.command("tmux", "-V")))
	assert.Equal(t, "tmux 3.3a\n", p.stdout.String())

	cmd := p.command("call")
	cmd.Env = append(cmd.Env, "TMUX=")
	assert.Equal(t, 1, p.status(cmd))
	assert.Contains(t, p.stderr.String(), "names no tethermux workspace")
}

func TestOtherServersGoToTheNextTmux(t *testing.T) {
	p := newPane(t)
	assert.Equal(t, 1, p.status(p.command("tmux", "-L", "work", "ls")))
	assert.Contains(t, p.stderr.String(), "no other tmux on PATH")

	p.script("real/tmux", `echo "$*|$TMUX|$TMUX_PANE"; exit 5`)
	p.script("old/tethermux-host", "echo the shim of another release")
	p.symlink("tethermux-host", "old/tmux")
	p.script("tmux", "echo the one in the working directory")
	path := "PATH=" + strings.Join([]string{p.dir + "/bin", "", ".", p.dir + "/old", p.dir + "/missing", p.dir + "/real"}, ":")
	theirs := p.dir + "/theirs"
	for _, test := range []struct{ args, tmux, want string }{
		{"-L work ls", p.socket, "-L work ls||\n"},
		{"-S " + theirs, p.socket, "-S " + theirs + "||\n"},
		{"ls", theirs + ",1,0", "ls|" + theirs + ",1,0|%3\n"},
		{"-V", "", "-V||%3\n"},
	} {
		cmd := p.command("tmux", strings.Fields(test.args)...)
		cmd.Env = append(cmd.Env, path, "TMUX="+test.tmux)
		assert.Equal(t, 5, p.status(cmd))
		assert.Equal(t, test.want, p.stdout.String())
	}
}

func TestAWrapperNamedTmuxIsPassedOverTheSecondTime(t *testing.T) {
	for _, call := range []string{"exec tmux", "tmux"} {
		p := newPane(t)
		p.script("wrapper/tmux", "echo wrapper; "+call+` "$@"`)
		p.script("real/tmux", "echo real")
		cmd := p.command("tmux", "-L", "work", "ls")
		cmd.Env = append(cmd.Env, "PATH="+p.dir+"/bin:"+p.dir+"/wrapper:"+p.dir+"/real")
		assert.Zero(t, p.status(cmd))
		assert.Equal(t, "wrapper\nreal\n", p.stdout.String())
	}
}
