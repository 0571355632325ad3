package view

import (
	"cmp"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/sock"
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
	e := &emulator{t: t, master: sock.Pollable(fd, "master"), tty: tty, fd: int(tty.Fd()), screen: screen.New(cols, rows, 100)}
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

// fence is a call with which one end of the test's link learns that the other has read all before it.
var fence = link.Method[link.Empty, link.Empty]{Name: "fence"}

// hostView is the host's end of a view.
type hostView struct {
	*link.Stream
	// counted is the credit that granted has returned.
	counted uint64
}

// rig is a view whose host is the test.
type rig struct {
	*View
	t         *testing.T
	near, far *link.Conn
	opened    chan *link.Stream
	// host is the last of so many views.
	host  *hostView
	views int
	// load is what the view is told of the network.
	load atomic.Pointer[link.Load]

	// heard guards what the views have sent and the test has not looked at yet.
	heard sync.Mutex
	keys  []byte
	sizes []wire.Size

	commands      chan rune
	traits        chan screen.Traits
	dropped, lost chan struct{}
	keysLost      chan bool
}

func newRig(t *testing.T, in, out int, lead bool) *rig {
	terminal, err := OpenTerminal(in, out)
	require.NoError(t, err)
	r := &rig{
		t: t, opened: make(chan *link.Stream, 1), keysLost: make(chan bool, 9),
		commands: make(chan rune, 9), traits: make(chan screen.Traits, 9), dropped: make(chan struct{}, 9), lost: make(chan struct{}, 9),
	}
	r.load.Store(&link.Load{})
	r.connect()
	r.View = New(terminal, Options{
		Lead: lead, Prefix: prefix,
		MayCopy:   func(relay.SurfaceID, []byte) bool { return false },
		MayNotify: func(relay.SurfaceID) bool { return true },
		Reported:  func(relay.SurfaceID) {},
		Used:      func(relay.SurfaceID) {},
		Pasted:    func(Paste) bool { return false },
		Command: func(key rune) bool {
			r.commands <- key
			return key == 'd'
		},
		Traits:   func(traits screen.Traits) { r.traits <- traits },
		Dropped:  func() { r.dropped <- struct{}{} },
		Lost:     func() { r.lost <- struct{}{} },
		KeysLost: func(certain bool) { r.keysLost <- certain },
	})
	t.Cleanup(func() {
		r.Unwatch()
		terminal.Close()
		r.near.Close(0)
	})
	return r
}

// connect makes a new link.
func (r *rig) connect() {
	near, far := net.Pipe()
	r.near, r.far = link.Dial(near, link.Options{}), link.Dial(far, link.Options{Accepted: true})
	passed := fence.Handle(func(*link.Stream, link.Empty) (none link.Empty, err error) { return none, nil })
	r.near.Handle(passed)
	r.far.Handle(passed, wire.ViewPane.Handle(func(s *link.Stream, _ wire.Open) (none link.Empty, err error) {
		r.opened <- s
		<-s.Context().Done()
		return none, nil
	}))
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

func (r *rig) Load() link.Load { return *r.load.Load() }

// request asks for a view in place of the present one.
func (r *rig) request(id relay.SurfaceID) Request {
	r.Unwatch()
	request := r.Request(r.near, id, false)
	s := receive(r.t, r.opened)
	r.host = &hostView{Stream: s}
	r.views++
	s.Grant(0) // The request's credit must not be taken for that of keys.
	s.Push(func(m link.Message) error {
		r.heard.Lock()
		defer r.heard.Unlock()
		if !m.IsEvent {
			r.keys = append(r.keys, m.Payload...)
			return nil
		}
		size, err := link.Decode[wire.Size](m.Payload)
		r.sizes = append(r.sizes, size)
		return err
	})
	return request
}

func (r *rig) watch(id relay.SurfaceID) wire.Open {
	request := r.request(id)
	r.Watch(request)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stream.network = r
	return request.open
}

// pass returns once the other end has read all that this one has sent, or with why near has ended the link.
func (r *rig) pass(from *link.Conn) error {
	_, _ = fence.Call(r.t.Context(), from, link.Empty{}) // It fails only with the link.
	return r.near.Err()
}

// output sends text as one message, if the host has any credit.
func (r *rig) output(reached screen.Mark, text string) error {
	r.host.Post(wire.AppendOutput(nil, screen.Place{Mark: reached}, []byte(text)))
	_ = r.host.Drain() // A view that has ended takes nothing.
	return r.pass(r.far)
}

// flood sends text without a look at how the terminal keeps up.
func (r *rig) flood(text string) (err error) {
	for chunk := range slices.Chunk([]byte(text), link.MaxChunk) {
		err = cmp.Or(err, r.output(0, string(chunk)))
	}
	return err
}

func (r *rig) tell(event wire.ViewEvent) {
	r.t.Helper()
	require.NoError(r.t, link.Send(r.host.Stream, event))
	require.NoError(r.t, r.pass(r.far))
}

// show sends output, and waits until the terminal has taken it.
func (r *rig) show(text string) {
	r.t.Helper()
	require.NoError(r.t, r.output(0, text))
	testrig.Until(r.t, "the write", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return !r.out.writing
	})
}

// input returns what the pane has been sent since the last call, once that is n bytes or more.
func (r *rig) input(n int) string {
	r.t.Helper()
	var got []byte
	testrig.Until(r.t, "input", func() bool {
		require.NoError(r.t, r.pass(r.near))
		r.heard.Lock()
		defer r.heard.Unlock()
		got, r.keys = append(got, r.keys...), nil
		return len(got) >= n
	})
	return string(got)
}

// granted returns the credit that has come since the last call.
func (r *rig) granted() int {
	require.NoError(r.t, r.pass(r.near))
	before := r.host.counted
	r.host.counted = r.host.Granted()
	return int(r.host.counted - before)
}
