package transport

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/syncutil"
)

// exitTimeout is how long a child has to end by itself, and then again after SIGTERM.
const exitTimeout = 250 * time.Millisecond

// child is a pipe through a near process. Its standard input and output are a socket, whose other
// end is here, with the descriptor that wire.Conn can write to directly.
type child struct {
	*net.UnixConn
	cmd      *exec.Cmd
	ended    chan struct{}
	closing  sync.Once
	diagnose func(*os.ProcessState) error
}

func startChild(cmd *exec.Cmd, stderr io.Writer, diagnose func(*os.ProcessState) error) (*child, error) {
	near, far, err := socketPair()
	if err != nil {
		return nil, fmt.Errorf("make a socket pair: %w", err)
	}
	defer far.Close()
	cmd.Stdin = far
	cmd.Stdout = far
	cmd.Stderr = stderr
	// A ControlPersist master keeps standard error open long after its parent has gone.
	cmd.WaitDelay = exitTimeout
	if err := cmd.Start(); err != nil {
		_ = near.Close()
		return nil, err
	}
	c := &child{UnixConn: near, cmd: cmd, ended: make(chan struct{}), diagnose: diagnose}
	go func() {
		defer close(c.ended)
		_ = cmd.Wait()
	}()
	return c, nil
}

func socketPair() (near *net.UnixConn, far *os.File, err error) {
	fds, err := sock.Pair()
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(fds[0]), "near")
	far = os.NewFile(uintptr(fds[1]), "child")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return conn.(*net.UnixConn), far, nil
}

// Close returns once the child has been reaped. The signals are for one whose network is frozen;
// SIGTERM comes first so that ssh can end its ProxyCommand.
func (c *child) Close() error {
	c.closing.Do(func() {
		_ = c.UnixConn.Close()
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, 0} {
			select {
			case <-c.ended:
				return
			case <-time.After(exitTimeout):
				// A child that has changed its user, as sudo does, cannot be signalled at all.
				_ = c.cmd.Process.Signal(signal)
			}
		}
	})
	return nil
}

func (c *child) exitError() error {
	_ = c.Close()
	if !syncutil.IsClosed(c.ended) {
		return c.diagnose(nil)
	}
	return c.diagnose(c.cmd.ProcessState)
}
