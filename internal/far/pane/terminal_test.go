package pane

import (
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/login"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/keepertest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

var children = sync.OnceValue(func() *proc.Children { return proc.NewChildren(keepertest.Start()) })

type runExit struct {
	run    relay.Run
	status int
}

// fixture is a set with one terminal, and what the set has reported.
type fixture struct {
	*Terminal
	t      *testing.T
	set    *Set
	exits  chan runExit
	closes chan wire.Pane
	panics chan string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	shells, err := login.NewShells(t.TempDir())
	require.NoError(t, err)
	f := &fixture{t: t, exits: make(chan runExit, 8), closes: make(chan wire.Pane, 8), panics: make(chan string, 8)}
	ignore := func(relay.SurfaceID) {}
	f.set = NewSet(&proc.Spawner{Children: children(), Shells: shells, Term: "xterm"}, nil, Events{
		Changed: ignore, Titled: ignore, Bell: ignore,
		Panicked: func(what string, _ any) { f.panics <- what },
		Exited:   func(_ relay.SurfaceID, run relay.Run, exit shimapi.Exit) { f.exits <- runExit{run, exit.Status()} },
		Closed:   func(last wire.Pane, _ bool) { f.closes <- last },
	})
	f.set.StartReading()
	f.Terminal = f.set.Open(1, 80, 24, 100)
	t.Cleanup(func() {
		f.Close()
		f.set.Wait()
	})
	return f
}

func shell(text string) shimapi.Process {
	return shimapi.Process{Command: []string{text}, Shell: "/bin/sh", Inherited: []string{"PATH=/usr/bin:/bin"}}
}

func (f *fixture) text() (text string) {
	f.Inspect(func(s *screen.Screen) { text = painted(s) })
	return text
}

func (f *fixture) shows(text string) {
	f.t.Helper()
	testrig.Until(f.t, "the screen shows "+text, func() bool { return strings.Contains(f.text(), text) }, f.text)
}

func TestExitIsReportedAfterTheLastOutput(t *testing.T) {
	f := newFixture(t)
	tap := f.Tap()
	require.NoError(t, f.Start(1, shell(`printf %s "$TMUX_PANE ends"; exit 3`)))
	assert.Equal(t, runExit{1, 3}, <-f.exits)
	assert.Contains(t, f.text(), "%1 ends")
	f.Close()
	assert.Equal(t, 3, (<-f.closes).Status)
	assert.Nil(t, f.set.Get(1))
	tapped, err := io.ReadAll(tap)
	require.NoError(t, err)
	assert.Equal(t, "%1 ends", string(tapped))
}

func TestFailedStartLeavesTheRunBefore(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Start(1, shell(`read line; echo "got $line"`)))
	bad := shell("true")
	bad.Dir = "/no/such/dir"
	require.ErrorContains(t, f.Start(2, bad), "can't start in /no/such/dir")
	require.NoError(t, f.Type([]byte("this\r")))
	f.shows("got this")
	assert.Equal(t, runExit{1, 0}, <-f.exits)
}

func TestHigherRunStaysWhicheverStartsLast(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Start(1, shell("echo first; exec cat")))
	f.shows("first")
	require.NoError(t, f.Start(3, shell("read line; exit 9")))
	require.ErrorIs(t, f.Start(2, shell("exec cat")), errReplaced)
	assert.NotContains(t, f.text(), "first")
	require.NoError(t, f.Type([]byte("\r")))
	assert.Equal(t, runExit{3, 9}, <-f.exits, "a replaced run's exit is not reported")
}

func TestCloseDuringAStartLeavesNoProcess(t *testing.T) {
	for range 20 {
		f := newFixture(t)
		var starting sync.WaitGroup
		starting.Go(func() { _ = f.Start(1, shell("exec cat")) })
		f.Close()
		starting.Wait()
		f.set.Wait()
		assert.Equal(t, hangUpStatus, (<-f.closes).Status)
		assert.Empty(t, f.exits)
		assert.ErrorIs(t, f.Start(2, shell("true")), errEnding)
	}
}

func TestTypedLineIsNotCutAtTheKernelsLimit(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Start(1, shell(`stty -echo; echo ready; echo "length $(($(head -n 1 | wc -c)))"`)))
	f.shows("ready")
	require.NoError(t, f.Type([]byte(strings.Repeat("x", 20000)+"\r")))
	f.shows("length 20001")
}

func TestSizeGoesBackWhenASecondViewLeaves(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Start(1, shell(`while read line; do echo "$line $(stty size)"; done`)))
	first := NewView(f.Terminal, discard{}, wire.Open{Credit: 1 << 20})
	second := NewView(f.Terminal, discard{}, wire.Open{Credit: 1 << 20})
	first.Attach(wire.Size{Cols: 100, Rows: 30})
	second.Attach(wire.Size{Cols: 40, Rows: 12})
	second.Fit(wire.Size{})
	f.Press([]byte("both\r"), func(int) {})
	f.shows("both 12 40")
	second.Detach()
	f.Press([]byte("one\r"), func(int) {})
	f.shows("one 30 100")
}

type discard struct{ NoLink }

func (discard) Output([]byte, screen.Place) {}
func (discard) Restart()                    {}

// faulty panics on some output, in the place of a bug in the screen.
type faulty struct{ discard }

func (faulty) Output(data []byte, _ screen.Place) {
	if strings.Contains(string(data), "poison") {
		panic("a bug")
	}
}

func TestPanicClearsTheScreenAndSparesTheProcess(t *testing.T) {
	f := newFixture(t)
	NewView(f.Terminal, faulty{}, wire.Open{Credit: 1 << 20}).Attach(wire.Size{Cols: 80, Rows: 24})
	require.NoError(t, f.Start(1, shell(`printf poison; read line; echo "got $line"`)))
	assert.Equal(t, "cleared the screen of pane %1", <-f.panics)
	require.NoError(t, f.Type([]byte("more\r")))
	f.shows("got more")
	assert.NotContains(t, f.text(), "poison")
}
