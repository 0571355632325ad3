package view

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

// process is a real bridge process whose proxy is the test.
type process struct {
	*rig
	cmd    *exec.Cmd
	stderr strings.Builder
	// call is the bridge's, which ends with what answer is given.
	call   *link.Stream
	answer chan func() (wire.ExitCode, error)
}

func checkIn(t *testing.T, e *emulator) *process {
	binary := testrig.Binary(t)
	path := filepath.Join(testrig.ShortDir(t), "p")
	listener, err := sock.Listen(path)
	require.NoError(t, err)
	defer listener.Close()
	g := &process{cmd: exec.CommandContext(t.Context(), binary, "ssh-pty-attach", "--socket", path, "--workspace", "w", "--surface", "%3")}
	g.cmd.Env, g.cmd.Stdin, g.cmd.Stdout, g.cmd.Stderr = []string{}, e.tty, e.tty, &g.stderr
	g.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, g.cmd.Start())

	require.NoError(t, listener.SetDeadline(time.Now().Add(timeout)))
	conn, err := listener.AcceptUnix()
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(timeout)))
	socket := &sock.Receiver{UnixConn: conn}
	proxy := link.New(socket, link.Options{Accepted: true})
	calls := make(chan *link.Stream)
	g.answer = make(chan func() (wire.ExitCode, error))
	proxy.Handle(wire.ShowOnBridge.Handle(func(s *link.Stream, said wire.CheckIn) (wire.ExitCode, error) {
		assert.EqualValues(t, 3, said.Surface)
		calls <- s
		select {
		case answer := <-g.answer:
			return answer()
		case <-s.Context().Done():
			return 0, nil
		}
	}))
	go func() { _ = proxy.Serve() }()
	g.call = receive(t, calls)
	in, out, err := socket.TakePair()
	require.NoError(t, err)
	g.rig = newRig(t, in, out, false)
	os.NewFile(uintptr(in), "stdin").Close()
	os.NewFile(uintptr(out), "stdout").Close()
	return g
}

func (g *process) exitsOn(status wire.ExitCode, err error) int {
	g.answer <- func() (wire.ExitCode, error) { return status, err }
	return g.status()
}

func (g *process) status() int {
	_ = g.cmd.Wait() // the status tells
	return g.cmd.ProcessState.ExitCode()
}

func TestABridgePassesItsTerminalAndExitsWithThePanesStatus(t *testing.T) {
	e := newEmulator(t)
	e.run()
	g := checkIn(t, e)
	g.Acquire()
	g.watch(3)
	g.show("hello")
	assert.Equal(t, []string{"hello"}, e.lines(0))
	e.press("\x03")
	assert.Equal(t, "\x03", g.input(1))

	require.NoError(t, pty.Setsize(e.tty, &pty.Winsize{Cols: 90, Rows: 30}))
	resized, err := g.call.Next()
	require.NoError(t, err)
	assert.True(t, resized.IsEvent)
	assert.Equal(t, 7, g.exitsOn(7, nil))
	assert.Empty(t, g.stderr.String())
}

func TestASignalledBridgeWaitsForItsTerminal(t *testing.T) {
	g := checkIn(t, newEmulator(t))
	require.NoError(t, g.cmd.Process.Signal(syscall.SIGTERM))
	_, err := g.call.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	assert.Zero(t, g.exitsOn(0, nil))
}

func TestARefusedBridgeSaysWhy(t *testing.T) {
	g := checkIn(t, newEmulator(t))
	assert.Equal(t, 1, g.exitsOn(0, fault.New("list them", "no such pane")))
	assert.Equal(t, "tethermux: no such pane\nhint: list them\n", g.stderr.String())
}

func TestABridgeWhoseProxyDiesRestoresTheTerminal(t *testing.T) {
	e := newEmulator(t)
	e.run()
	cooked := e.termios()
	g := checkIn(t, e)
	g.Acquire()
	g.watch(3)
	g.show(everyMode + "\x1b[?6l") // origin mode does nothing once the region is gone
	g.call.Conn().Close(0)
	assert.Equal(t, 1, g.status())
	assert.Contains(t, g.stderr.String(), "the tethermux that opened this pane has ended")
	assert.Equal(t, cooked, e.termios())
	assertAtRest(t, e)
}
