package client

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// socket is a blocking socket. Package net would start the poller, for a process that lives a millisecond.
type socket struct {
	fd      int
	writing sync.Mutex
}

func (s *socket) Read(p []byte) (int, error) {
	for {
		switch n, err := syscall.Read(s.fd, p); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (s *socket) send(f wire.Frame) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	for data := f.Append(nil); len(data) > 0; {
		n, err := syscall.Write(s.fd, data)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
		data = data[max(n, 0):]
	}
	return nil
}

func dial(path string) (*socket, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, err
	}
	// The caller's environment is about to be sent, and only its own user may have that.
	if _, err := sock.PeerOfFD(fd); err != nil {
		return nil, err
	}
	return &socket{fd: fd}, nil
}

// askOwnDaemon asks the daemon that $TMUX names, or that this process is under, to put its socket back, and reports whether it still runs.
func askOwnDaemon(path string) bool {
	rest, own := strings.CutPrefix(os.Getenv("TMUX"), path+",")
	number, _, _ := strings.Cut(rest, ",")
	pid, _ := strconv.Atoi(number) // 0 is no process
	if above, socket := daemonAbove(); !own && socket == path {
		pid = above
		own = true
	}
	return own && sock.AskToRestore(pid, "tethermux-host")
}

func dialDaemon(path string) (*socket, error) {
	return sock.DialRestored(func() (*socket, error) { return dial(path) }, func() bool { return askOwnDaemon(path) })
}

// forRealTmux is what exchange returns, in place of an exit code, for KindHandOver.
const forRealTmux = -1

func exchange(path string, frames ...wire.Frame) int {
	daemon, err := dialDaemon(path)
	switch {
	case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNREFUSED):
		return printAndReturn(os.Stderr, 1, "no server running on "+path+"\n")
	case err != nil:
		return printAndReturn(os.Stderr, 1, "error connecting to "+path+" ("+err.Error()+")\n")
	}
	for _, f := range frames {
		_ = daemon.send(f) // if the daemon is gone, reading finds out
	}
	return daemon.handleFrames()
}

// handleFrames acts on the daemon's frames, and returns the exit code.
func (s *socket) handleFrames() int {
	var savedModes *term.State
	restore := func() {
		if savedModes != nil {
			_ = term.Restore(0, savedModes)
			savedModes = nil
		}
	}
	defer restore()
	for frames := bufio.NewReader(s); ; {
		f, err := wire.ReadFrame(frames, nil)
		if err != nil {
			restore()
			return printAndReturn(os.Stderr, 1, "server exited unexpectedly\n")
		}
		switch f.Kind {
		case wire.KindStdout:
			_, _ = os.Stdout.Write(f.Payload)
		case wire.KindStderr:
			_, _ = os.Stderr.Write(f.Payload)
		case wire.KindStdin:
			go s.sendStdin()
		case wire.KindRaw:
			restore()
			if f.Stream != 0 {
				savedModes, _ = term.MakeRaw(0)
				go s.sendSizes()
			}
		case wire.KindHandOver:
			return forRealTmux
		case wire.KindReturn:
			return int(f.Stream)
		}
	}
}

func (s *socket) sendStdin() {
	buf := make([]byte, wire.MaxChunk)
	for {
		n, _ := os.Stdin.Read(buf)
		if s.send(wire.Frame{Kind: wire.KindStdin, Payload: buf[:n]}) != nil || n == 0 {
			return
		}
	}
}

func (s *socket) sendSizes() {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	for range resized {
		_ = s.send(wire.Message(wire.KindResize, 0, terminalSize()))
	}
}

func terminalSize() wire.Size {
	cols, rows, err := term.GetSize(0)
	switch {
	case err != nil:
		return wire.Size{}
	case cols == 0 || rows == 0:
		return wire.Size{Cols: 80, Rows: 24}
	}
	return wire.Size{Cols: cols, Rows: rows}
}
