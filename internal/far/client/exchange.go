package client

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/term"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// socket is a blocking socket. Package net would start the poller, for a process that lives a millisecond.
type socket struct {
	fd int
	// sent is set if the next write, which starts a call, has been made already.
	sent bool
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

func (s *socket) Write(p []byte) (n int, err error) {
	if s.sent {
		s.sent = false
		return len(p), nil
	}
	for n < len(p) {
		written, err := syscall.Write(s.fd, p[n:])
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return n, err
		}
		n += max(written, 0)
	}
	return n, nil
}

// TryWrite implements link.TryWriter. It does block, but the daemon never stops reading, and so no goroutine is needed.
func (s *socket) TryWrite(p []byte) int {
	n, _ := s.Write(p)
	return n
}

// Close leaves the descriptor to the end of the process, as a read may still be under way.
func (s *socket) Close() error { return nil }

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
	asks := func(pid int) bool { return sock.AskToRestore(pid, "tethermux-host") }
	// If another daemon has followed the one in $TMUX, its marker names their keeper.
	return own && (asks(pid) || slices.ContainsFunc(places.Markers(""), func(m places.FoundMarker) bool { return m.Locked && m.Socket == path && asks(m.PID) }))
}

// sentVariable has the socket on which cmd/tethermux-tmux has started this process's call.
const sentVariable = "TETHERMUX_CALL_SENT"

func dialDaemon(path string) (*socket, error) {
	if fd, err := strconv.Atoi(os.Getenv(sentVariable)); err == nil {
		_ = os.Unsetenv(sentVariable) // That cannot fail.
		syscall.CloseOnExec(fd)
		return &socket{fd: fd, sent: true}, nil
	}
	return sock.DialRestored(func() (*socket, error) { return dial(path) }, func() bool { return askOwnDaemon(path) })
}

// exchange makes one call to the daemon at path, acts as its standard streams, and returns the exit code.
// If the daemon is replaced meanwhile and says so, the call goes on with the next.
func exchange(path string, method link.Method[wire.Invocation, wire.ExitCode], invocation wire.Invocation) int {
	streams := &streams{}
	for {
		daemon, err := dialDaemon(path)
		switch {
		case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNREFUSED):
			return streams.fail("no server running on " + path)
		case err != nil:
			return streams.fail("error connecting to " + path + " (" + err.Error() + ")")
		}
		code, err := streams.serve(link.New(daemon, link.Options{}), method, invocation)
		switch {
		case errors.Is(err, link.ErrProtocol):
			streams.restore()
			return streams.fail(becomeDaemonsProgram(path))
		case errors.Is(err, link.Lost):
			return streams.fail("server exited unexpectedly")
		case err != nil:
			return streams.fail(err.Error())
		case code != wire.Again:
			streams.restore()
			return int(code)
		}
		streams.stdin.sending.Wait()
		_ = syscall.Close(daemon.fd)
		_ = os.Setenv(wire.ResumesVariable, strconv.Itoa(os.Getpid())) // Both are valid.
		invocation.Env = os.Environ()
	}
}

// becomeDaemonsProgram runs this command again in the program of a daemon that speaks another protocol. It returns why it could not.
func becomeDaemonsProgram(path string) string {
	daemon, err := dial(path)
	var answer keeper.Greeting
	if err == nil {
		answer, err = keeper.Greeting{Protocol: wire.Version}.Ask(daemon)
	}
	switch {
	case err != nil || answer.Protocol == wire.Version:
		return "server exited unexpectedly"
	case answer.Protocol == 0:
		return "the workspace's daemon keeps failing, so tmux cannot be used until its user attaches again"
	}
	return "can't run " + answer.Program + ": " + syscall.Exec(answer.Program, os.Args, os.Environ()).Error()
}

// streams joins this process's standard streams to a call.
type streams struct {
	call       *link.Stream
	stdin      stdin
	savedModes *term.State
}

func (s *streams) serve(conn *link.Conn, method link.Method[wire.Invocation, wire.ExitCode], invocation wire.Invocation) (wire.ExitCode, error) {
	call := method.Start(conn, invocation, link.Window)
	s.call = call.Stream
	call.Push(s.take)
	conn.ServeUntil(call.Context())
	return call.Wait()
}

func (s *streams) fail(message string) int {
	s.restore()
	return printAndReturn(os.Stderr, 1, message+"\n")
}

func (s *streams) take(m link.Message) error {
	defer s.call.Release(m.Cost())
	if !m.IsEvent {
		_, _ = os.Stdout.Write(m.Payload)
		return nil
	}
	event, err := link.Decode[wire.CallEvent](m.Payload)
	switch {
	case event.WantStdin:
		s.stdin.sendTo(s.call)
	case event.EndStdin:
		s.stdin.stop()
	case event.Raw != nil:
		s.restore()
		if *event.Raw {
			s.savedModes, _ = term.MakeRaw(0)
			go sendSizes(s.call)
		}
	default:
		_, _ = os.Stderr.Write(event.Stderr)
	}
	return err
}

func (s *streams) restore() {
	if s.savedModes != nil {
		_ = term.Restore(0, s.savedModes)
		s.savedModes = nil
	}
}

func sendSizes(call *link.Stream) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	for range resized {
		link.Post(call, terminalSize())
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
