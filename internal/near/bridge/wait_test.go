package bridge

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

func (g *process) expect(want wire.Frame) {
	f, err := wire.ReadFrame(g.socket, nil)
	require.NoError(g.t, err)
	require.Equal(g.t, want.Kind, f.Kind)
}

// startScript runs waitScript in a shell that is called sh, as a bridge would.
func startScript(t *testing.T, e *emulator, shell string) *process {
	stty := exec.CommandContext(t.Context(), "stty", "-g")
	stty.Stdin = e.tty
	modes, err := stty.Output()
	require.NoError(t, err)
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	syscall.CloseOnExec(pair[0])
	ours := os.NewFile(uintptr(pair[0]), "proxy")
	defer ours.Close()
	theirs := os.NewFile(uintptr(pair[1]), "bridge")
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(timeout)))

	g := &process{cmd: exec.CommandContext(t.Context(), testrig.Tool(t, shell), "-c", waitScript)}
	g.socket = &wire.Socket{UnixConn: conn.(*net.UnixConn)}
	g.cmd.Args[0] = "sh"
	g.cmd.Env = (&shellWait{stty: stty.Path, modes: strings.TrimSpace(string(modes))}).variables()
	g.cmd.Stdin = theirs
	g.cmd.Stdout = e.tty
	g.cmd.Stderr = &g.stderr
	g.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	require.NoError(t, g.cmd.Start())
	g.rig = newRig(t, int(e.tty.Fd()), int(e.tty.Fd()), false)
	g.expect(readyFrame)
	return g
}

// startBridge runs the real program, and lets it become a shell.
func startBridge(t *testing.T, e *emulator) *process {
	g := checkIn(t, e)
	require.NoError(t, wire.WriteFrame(g.socket, wire.Frame{Kind: wire.KindDone}))
	g.expect(readyFrame)
	return g
}

func eachWaiter(t *testing.T, check func(*testing.T, *emulator, *process)) {
	for _, waiter := range []string{"tethermux", "dash", "busybox"} {
		t.Run(waiter, func(t *testing.T) {
			e := newEmulator(t)
			e.run()
			if waiter == "tethermux" {
				check(t, e, startBridge(t, e))
			} else {
				check(t, e, startScript(t, e, waiter))
			}
		})
	}
}

// cause repeats an act until the frame comes, since a signal that comes just before a shell reads waits for the next.
func (g *process) cause(want wire.Frame, act func()) {
	got := make(chan wire.Kind, 1)
	go func() {
		f, err := wire.ReadFrame(g.socket, nil)
		for err == nil && f.Kind != want.Kind {
			f, err = wire.ReadFrame(g.socket, nil)
		}
		got <- f.Kind
	}()
	testrig.Until(g.t, "the bridge answers", func() bool {
		act()
		return len(got) > 0
	})
	require.Equal(g.t, want.Kind, <-got)
}

func TestAWaitingShellPassesOnSignalsAndTheExitStatus(t *testing.T) {
	eachWaiter(t, func(t *testing.T, e *emulator, g *process) {
		size := pty.Winsize{Cols: 90, Rows: 30}
		for range 5 { // the first may come before the shell reads, when any shell would answer
			g.cause(resizeFrame, func() {
				size.Cols++
				require.NoError(t, pty.Setsize(e.tty, &size))
			})
		}
		g.cause(leaveFrame, func() { require.NoError(t, g.cmd.Process.Signal(syscall.SIGHUP)) })
		fmt.Fprintln(g.socket, 137)
		assert.Equal(t, 137, g.status())
		assert.Empty(t, g.stderr.String())
	})
}

func TestAWaitingShellRestoresTheTerminalWhenTheProxyDies(t *testing.T) {
	eachWaiter(t, func(t *testing.T, e *emulator, g *process) {
		cooked := e.termios()
		g.Acquire()
		g.watch(3)
		g.show(everyMode + "\x1b[?6l")
		require.NotEqual(t, cooked, e.termios())
		g.socket.Close()
		assert.Equal(t, 1, g.status())
		assert.Equal(t, "tethermux: the proxy of this pane has ended\nhint: the team is still running; see `tethermux ls`\n", g.stderr.String())
		assert.Equal(t, cooked, e.termios())
		assertAtRest(t, e)
	})
}

func TestAWaitingShellRunsNothingThatItReads(t *testing.T) {
	eachWaiter(t, func(t *testing.T, _ *emulator, g *process) {
		file := t.TempDir() + "/made"
		fmt.Fprintf(g.socket, "a[$(: >%[1]s)]; : >%[1]s\n", file)
		g.socket.Close()
		assert.NotZero(t, g.status())
		assert.NoFileExists(t, file)
	})
}
