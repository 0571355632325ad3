package view

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

const everyMode = "\x1b[?1049h\x1b[?1;1002;1004;1006;2004;2026h\x1b[?7;25l\x1b=\x1b[4h\x1b[5 q\x1b[>4;2m\x1b[>1u\x1b[2;4r\x1b[?6h\x1b[1;31m\x1b(0"

func assertAtRest(t *testing.T, e *emulator) {
	t.Helper()
	s, _ := e.drawn()
	assert.Equal(t, screen.New(cols, rows, 0).Modes(), s.Modes())
	top, bottom := s.ScrollRegion()
	assert.Equal(t, []int{0, rows - 1}, []int{top, bottom})
	s.Write([]byte("\x1b[H\x1b[2Kq"))
	assert.Equal(t, "q\n", string(s.Capture(screen.CaptureOptions{Escapes: true})))
}

func TestLeavingRestoresTheTerminal(t *testing.T) {
	e := newEmulator(t)
	e.screen.SetTraits(screen.Traits{KittyKeys: true})
	e.run()
	cooked := e.termios()
	r := newRig(t, e.fd, e.fd, true)
	assert.Equal(t, cooked, e.termios(), "untouched before Acquire")
	for range 2 {
		r.Acquire()
		assert.NotEqual(t, cooked, e.termios())
		flags, err := unix.FcntlInt(uintptr(e.fd), unix.F_GETFL, 0)
		require.NoError(t, err)
		assert.Zero(t, flags&unix.O_NONBLOCK, "the user's shell shares this descriptor")

		r.watch(0)
		r.show(everyMode + "\x1b]0;never ends")
		s, _ := e.drawn()
		require.Equal(t, 1, s.Modes().KittyKeys)
		r.Release()
		assert.Equal(t, cooked, e.termios())
		assertAtRest(t, e)
		receive(t, r.host.Context().Done())
	}

	e.press("for the shell\n")
	line := make([]byte, 99)
	n, err := e.tty.Read(line)
	require.NoError(t, err)
	assert.Equal(t, "for the shell\n", string(line[:n]))
}

func TestARepaintingStartsFromRest(t *testing.T) {
	for name, restart := range map[string]func(*rig){
		"a new view": func(r *rig) { r.watch(1) },
		"a restart":  func(r *rig) { r.tell(wire.PaintingStarts) },
	} {
		t.Run(name, func(t *testing.T) {
			r, e := watching(t)
			r.show("old" + everyMode + "\x1b]0;never ends")
			restart(r)
			r.show("new")
			assert.Equal(t, []string{"new"}, e.lines(0))
			e.screen.Write([]byte(schemeReportsOff)) // that mode is the view's own
			assertAtRest(t, e)
		})
	}
}

func TestTheUsersScreenGoesToTheScrollbackOnce(t *testing.T) {
	e := newEmulator(t)
	e.run()
	r := newRig(t, e.fd, e.fd, true)
	r.Acquire()
	r.watch(1)
	_, err := e.tty.WriteString("$ tethermux\r\n")
	require.NoError(t, err)
	require.NoError(t, r.output(42, "pane"))
	assert.Equal(t, []string{"$ tethermux", "pane"}, e.lines(-99))

	assert.EqualValues(t, 42, r.watch(1).Since.Mark)
	r.show("again")
	assert.Equal(t, []string{"$ tethermux", "again"}, e.lines(-99))
	require.NoError(t, r.output(43, ""))
	assert.Zero(t, r.request(2).open.Since.Mark)
	assert.EqualValues(t, 43, r.request(1).open.Since.Mark)
	r.Forget(1)
	assert.Zero(t, r.request(1).open.Since.Mark)
}

func TestOutputIsFilteredAcrossFrames(t *testing.T) {
	r, e := watching(t)
	for _, b := range []byte("a\x1b]52;c;?\a\x1b]52;c;eA==\a\x1b[6n\x1bP@kitty-cmd{}\x1b\\\x1b[31mé") {
		r.show(string([]byte{b}))
	}
	r.Pass("\x1b]52;c;?\a")
	_, got := e.drawn()
	_, pane, _ := strings.Cut(got, screen.Clear)
	assert.Equal(t, "a\x1b[31mé", pane)
}

func TestOutputOfAnEarlierViewIsDropped(t *testing.T) {
	r, e := watching(t)
	earlier := r.stream.call
	r.watch(2)
	require.NoError(t, r.take(earlier, link.Message{Payload: wire.AppendOutput(nil, screen.Place{}, []byte("stale"))}))
	r.show("fresh")
	r.Unwatch()
	r.show("late")
	assert.Equal(t, []string{"fresh"}, e.lines(0))
}

func TestAFlashWaitsForThePaintingAndOutlastsTheNext(t *testing.T) {
	r, e := watching(t)
	ended := make(chan struct{})
	r.Flash(Flash{Lines: []string{"first"}, Duration: time.Nanosecond, Ended: func() { close(ended) }})
	r.show("one\r\ntwo")
	assert.Equal(t, []string{"one", "two"}, e.lines(0))
	r.tell(wire.PaintingEnds)
	assert.Equal(t, []string{" first", "two"}, e.lines(0))
	receive(t, ended)

	r.Flash(Flash{Lines: []string{"second"}, Duration: time.Hour, Ended: func() {}})
	r.tell(wire.PaintingStarts)
	r.show("three\r\nfour")
	r.tell(wire.PaintingEnds)
	assert.Equal(t, []string{" second", "four"}, e.lines(0))
}

func TestABannerCoversTheTopUntilTheNextPainting(t *testing.T) {
	r, e := watching(t)
	r.show("one\r\ntwo\r\nthree\x1b[3;5r\x1b[?6;2026h\x1b(0\x1b[2;7H\x1b[3")
	r.Banner("down \x1b[2J\r\n", strings.Repeat("界", 30))
	assert.Equal(t, []string{" down \ufffd[2J\ufffd", " " + strings.Repeat("界", 18) + "…", "three"}, e.lines(0))
	s, _ := e.drawn()
	x, y := s.Cursor()
	assert.Equal(t, []int{6, 3}, []int{x, y})
	assert.False(t, s.Modes().Synchronized)

	r.watch(1)
	r.show("painted")
	assert.Equal(t, []string{"painted"}, e.lines(0))
}

func TestLeavingTakesTheBannerAway(t *testing.T) {
	r, e := watching(t)
	r.show("one\r\ntwo")
	r.Banner("disconnected")
	r.Release()
	r.Banner("too late")
	assert.Equal(t, []string{"", "two"}, e.lines(0))
}

func TestKeysAreDroppedWhileThereIsNoView(t *testing.T) {
	r, e := watching(t)
	r.Unwatch()
	e.press("x\x1dd")
	receive(t, r.dropped)
	assert.Equal(t, 'd', receive(t, r.commands))
	r.watch(1)
	e.press("y")
	assert.Equal(t, "y", r.input(1))
}

func TestInputWaitsForCredit(t *testing.T) {
	r, e := watching(t)
	typed := strings.Repeat("0123456789abcdef", (link.Window+64<<10)/16)
	go func() { _, _ = e.master.WriteString(typed) }()
	testrig.Until(t, "a full window", func() bool {
		r.heard.Lock()
		defer r.heard.Unlock()
		return len(r.keys) > link.Window*9/10
	})
	got := r.input(0)
	assert.Less(t, len(got), link.Window+4096)
	r.host.Grant(link.Window)
	assert.True(t, typed == got+r.input(len(typed)-len(got)), "every byte arrives once")
}

func TestTheHostIsToldOfANewSize(t *testing.T) {
	r, e := watching(t)
	require.NoError(t, pty.Setsize(e.tty, &pty.Winsize{Cols: 90, Rows: 30}))
	r.Resized()
	request := r.request(1)
	assert.Equal(t, wire.Size{Cols: 90, Rows: 30}, request.open.Size)
	require.NoError(t, pty.Setsize(e.tty, &pty.Winsize{Cols: 80, Rows: 20}))
	r.Watch(request) // the size changed while the view was being opened
	require.NoError(t, r.pass(r.near))
	assert.Equal(t, []wire.Size{{Cols: 90, Rows: 30}, {Cols: 80, Rows: 20}}, r.sizes)
}

func TestAStalledTerminalGetsNoCreditAndLosesNoByte(t *testing.T) {
	e := newEmulator(t)
	r := newRig(t, e.fd, e.fd, false)
	r.Acquire()
	var sent strings.Builder
	var spent int
	spend := func(credit int) {
		chunk := strings.Repeat(string(rune('a'+sent.Len()%23)), min(credit, link.MaxChunk))
		sent.WriteString(chunk)
		require.NoError(t, r.output(0, chunk))
		spent += link.Message{Payload: wire.AppendOutput(nil, screen.Place{}, []byte(chunk))}.Cost()
	}
	first := r.watch(1).Credit
	left := func() int {
		require.NoError(t, r.pass(r.near))
		return first + int(r.host.Granted()) - spent
	}
	for credit := left(); credit > 0; credit = left() {
		require.Less(t, sent.Len(), maxWindow, "the terminal holds far less")
		spend(credit)
	}

	e.run()
	testrig.Until(t, "a mebibyte's credit", func() bool {
		for credit := left(); credit > 0 && sent.Len() < 1<<20; credit = left() {
			spend(credit)
		}
		return sent.Len() >= 1<<20
	})
	r.show("")
	_, got := e.drawn()
	_, pane, _ := strings.Cut(got, screen.Clear)
	assert.True(t, sent.String() == pane, "%d bytes were sent, and %d came", sent.Len(), len(pane))
}

func TestOutputThatIsFilteredAwayEarnsCredit(t *testing.T) {
	r, _ := watching(t)
	r.show("\x1bP")
	r.show(strings.Repeat("x", minWindow-2))
	assert.GreaterOrEqual(t, r.granted(), minWindow/2)
}

func TestOutputWithoutItsMarkIsAProtocolError(t *testing.T) {
	r, _ := watching(t)
	r.host.Post([]byte{0x80})
	assert.ErrorIs(t, r.pass(r.far), link.ErrProtocol)
}

func TestFreshViewsCannotPileOutputUp(t *testing.T) {
	e := newEmulator(t)
	r := newRig(t, e.fd, e.fd, true)
	r.Acquire()
	chunk := strings.Repeat("x", wire.Overdraft)
	var err error
	for sent := 0; err == nil; sent += len(chunk) {
		require.Less(t, sent, 2*maxUnwritten)
		r.watch(1)
		err = r.flood(chunk)
	}
	assert.ErrorIs(t, err, link.ErrProtocol)
}

func TestAStalledTerminalCanBeLeft(t *testing.T) {
	e := newEmulator(t)
	cooked := e.termios()
	r := newRig(t, e.fd, e.fd, true)
	r.Acquire()
	r.watch(1)
	require.NoError(t, r.flood(strings.Repeat("x", 1<<20)))
	left := make(chan struct{})
	go func() {
		r.Release()
		close(left)
	}()
	receive(t, left)
	assert.Equal(t, cooked, e.termios())
}

func TestAHangUpIsReported(t *testing.T) {
	r, e := watching(t)
	e.master.Close()
	receive(t, r.lost)
	r.show("for nobody")
	assert.Less(t, r.granted(), minWindow/4)
	r.Release()
}

func TestPipesCarryOnlyThePanesBytes(t *testing.T) {
	in, typist, err := os.Pipe()
	require.NoError(t, err)
	reader, out, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	r := newRig(t, int(in.Fd()), int(out.Fd()), true)
	in.Close()
	out.Close()
	r.Acquire()
	r.Probe()
	_, err = typist.WriteString("early\x1dd")
	require.NoError(t, err)
	typist.Close()
	assert.Zero(t, r.watch(0).Size)
	assert.Equal(t, "early\x1dd", r.input(7), "a pipe waits for a view, and has no commands")

	r.Banner("disconnected")
	text := "\x1b[?25l" + strings.Repeat("x", 1<<20)
	require.NoError(t, r.flood(text))
	go func() {
		r.Release()
		r.Terminal().Close()
	}()
	got, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.True(t, text == string(got), "%d bytes were sent, and %d came", len(text), len(got))
	assert.Empty(t, r.lost, "the end of a piped stdin ends nothing")
}

func TestTheWindowFollowsTheTerminalsPace(t *testing.T) {
	const rtt = 100 * time.Millisecond
	now := time.Now()
	w := newWindow(now, rtt)
	trip := func(most int) {
		n := min(w.credit, most)
		w.credit, now = w.credit-n, now.Add(rtt)
		w.took(n, 0, now, rtt)
	}
	for range 20 {
		trip(maxWindow)
		require.LessOrEqual(t, w.credit, maxWindow)
	}
	assert.Equal(t, maxWindow, w.size)
	trip(100)
	assert.Equal(t, minCredit(rtt), w.size)
}

func TestASlowTerminalGetsCreditButAStalledOneIsNot(t *testing.T) {
	now := time.Now()
	w := newWindow(now, 0)
	w.credit = 0
	assert.Zero(t, w.took(1, minWindow, now.Add(keepAliveAfter/2), 0))
	assert.Zero(t, w.took(0, minWindow, now.Add(keepAliveAfter), 0))
	assert.Positive(t, w.took(1, minWindow, now.Add(keepAliveAfter), 0))
}

func TestAScrollRegionDoesNotSqueezeABanner(t *testing.T) {
	r, e := watching(t)
	r.show("\x1b[1;2r")
	r.Banner(strings.Split("abcdefgh", "")...)
	assert.Equal(t, []string{" a", " b", " c", " d", " e", " f"}, e.lines(0))
}
