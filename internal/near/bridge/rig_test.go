//go:build unported

package bridge

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

const (
	timeout    = 30 * time.Second
	cols, rows = 40, 6
	prefix     = 0x1d
)

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(timeout):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}

// emulator is a pseudo-terminal, and the user's terminal program at its other end.
type emulator struct {
	// shown counts the bytes that the screen has, which only the test's goroutine touches.
	shown       int
	t           *testing.T
	master, tty *os.File
	fd          int

	mu     sync.Mutex
	got    []byte
	screen *screen.Screen
}

func newEmulator(t *testing.T) *emulator {
	blocking, tty, err := pty.Open()
	require.NoError(t, err)
	require.NoError(t, pty.Setsize(tty, &pty.Winsize{Cols: cols, Rows: rows}))
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	require.NoError(t, err)
	blocking.Close()
	e := &emulator{t: t, master: wire.Pollable(fd, "master"), tty: tty, fd: int(tty.Fd()), screen: screen.New(cols, rows, 100)}
	t.Cleanup(func() {
		e.master.Close()
		tty.Close()
	})
	return e
}

// run starts to read what the terminal is sent.
func (e *emulator) run() { go func() { _, _ = io.Copy(e, e.master) }() }

func (e *emulator) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.got = append(e.got, p...)
	return len(p), nil
}

// drawn returns the screen and its bytes once everything written so far has arrived.
func (e *emulator) drawn() (*screen.Screen, string) {
	e.t.Helper()
	const fence = "\x00"
	_, err := e.tty.WriteString(fence)
	require.NoError(e.t, err)
	var text string
	testrig.Until(e.t, "the terminal", func() (arrived bool) {
		e.mu.Lock()
		defer e.mu.Unlock()
		// A timer may write after the fence, so it need not be last.
		var later string
		if text, later, arrived = strings.Cut(string(e.got), fence); arrived {
			e.got = []byte(text + later)
		}
		return arrived
	})
	e.screen.Write([]byte(text[e.shown:]))
	e.shown = len(text)
	return e.screen, text
}

// lines returns the screen from a row on; history is negative.
func (e *emulator) lines(from int) []string {
	e.t.Helper()
	s, _ := e.drawn()
	return strings.Split(strings.TrimRight(string(s.Capture(screen.CaptureOptions{Start: from, End: rows})), "\n"), "\n")
}

func (e *emulator) press(keys string) {
	e.t.Helper()
	_, err := e.master.WriteString(keys)
	require.NoError(e.t, err)
}

func (e *emulator) termios() *term.State {
	state, err := term.GetState(e.fd)
	require.NoError(e.t, err)
	return state
}

// rig is a view whose host is the test.
type rig struct {
	*View
	t    *testing.T
	link *Link
	far  net.Conn
	view uint32

	commands      chan rune
	traits        chan screen.Traits
	dropped, lost chan struct{}
}

func newRig(t *testing.T, in, out int, lead bool) *rig {
	terminal, err := OpenTerminal(in, out)
	require.NoError(t, err)
	near, far := net.Pipe()
	require.NoError(t, far.SetDeadline(time.Now().Add(2*timeout)))
	r := &rig{
		t: t, link: &Link{Conn: wire.NewConn(near)}, far: far,
		commands: make(chan rune, 9), traits: make(chan screen.Traits, 9), dropped: make(chan struct{}, 9), lost: make(chan struct{}, 9),
	}
	r.View = NewView(terminal, Options{
		Lead: lead, Prefix: prefix,
		Command: func(key rune) bool {
			r.commands <- key
			return key == 'd'
		},
		Traits:  func(traits screen.Traits) { r.traits <- traits },
		Dropped: func() { r.dropped <- struct{}{} },
		Lost:    func() { r.lost <- struct{}{} },
	})
	t.Cleanup(func() {
		r.Unwatch()
		terminal.Close()
		r.link.Conn.Close(0)
	})
	return r
}

// watching returns a view that shows a pane on a terminal, which draws.
func watching(t *testing.T) (*rig, *emulator) {
	e := newEmulator(t)
	e.run()
	r := newRig(t, e.fd, e.fd, false)
	r.Acquire()
	r.watch(1)
	return r, e
}

func (r *rig) watch(id relay.SurfaceID) wire.Open {
	r.view++
	request := r.Request(r.link, id)
	r.Watch(r.link, r.view, request)
	return request
}

func (r *rig) number(kind wire.Kind, n int, text string) error {
	return r.Handle(wire.Frame{Kind: kind, Stream: r.view, Payload: append(binary.BigEndian.AppendUint64(nil, uint64(n)), text...)})
}

// show sends output, and waits until the terminal has taken it.
func (r *rig) show(text string) {
	r.t.Helper()
	require.NoError(r.t, r.number(wire.KindOutput, 0, text))
	testrig.Until(r.t, "the write", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return !r.out.writing
	})
}

// sent returns the frames of a kind that the view has sent since the last call.
func (r *rig) sent(kind wire.Kind) (frames []wire.Frame) {
	r.t.Helper()
	r.link.Conn.Send(wire.Frame{Kind: wire.KindPing})
	for {
		f, err := wire.ReadFrame(r.far, nil)
		require.NoError(r.t, err)
		if f.Kind == wire.KindPing {
			return frames
		}
		if f.Kind == kind {
			frames = append(frames, f)
		}
	}
}

// input returns what the pane is sent, once that is n bytes or more.
func (r *rig) input(n int) string {
	r.t.Helper()
	var got []byte
	testrig.Until(r.t, "input", func() bool {
		for _, f := range r.sent(wire.KindInput) {
			got = append(got, f.Payload...)
		}
		return len(got) >= n
	})
	return string(got)
}

func (r *rig) granted() (credit int) {
	for _, f := range r.sent(wire.KindCredit) {
		n, _, err := f.Number()
		require.NoError(r.t, err)
		credit += int(n)
	}
	return credit
}
