package pane

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/far/proc"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
)

// mirror is a viewer's terminal.
type mirror struct {
	NoLink
	*screen.Screen
	got strings.Builder
}

func (m *mirror) Output(data []byte, _ screen.Place) {
	m.got.Write(data)
	m.Write(data)
}

func (m *mirror) Restart() {}

func watched(credit int, size wire.Size) (*Terminal, *View, *mirror) {
	t := openUntrimmed(Events{}, 20, 10, 100)
	m := &mirror{Screen: screen.New(20, 10, 100)}
	v := &View{terminal: t, sink: m, credit: credit}
	v.Attach(size)
	return t, v, m
}

func painted(s *screen.Screen) string {
	var all strings.Builder
	s.Paint(0, func(data []byte, _ screen.Mark) { all.Write(data) })
	return all.String()
}

func TestViewerPacesTheProgramUntilItIsLeftBehind(t *testing.T) {
	term, v, m := watched(4, wire.Size{Cols: 20, Rows: 10})
	term.showLocked([]byte("four"))
	allowed, wait := term.views.allowance()
	assert.Zero(t, allowed)
	assert.Positive(t, wait)

	v.moved = time.Now().Add(-stallTimeout)
	allowed, _ = term.views.allowance()
	assert.Equal(t, link.MaxChunk, allowed)
	for n := range 30 {
		term.showLocked(fmt.Appendf(nil, "\r\nline %d", n))
	}
	assert.Equal(t, "four", m.got.String())

	v.Grant(1 << 20)
	assert.Equal(t, painted(term.screen), painted(m.Screen))
}

// tmux shrinks a pane at once, and tells its program later.
func TestViewerThatLearnsItsSizeLateIsRepainted(t *testing.T) {
	term, v, m := watched(1<<20, wire.Size{Cols: 20, Rows: 10})
	m.Resize(20, 3)
	term.showLocked([]byte("top\n\n\n\n\n\x1b[H"))
	m.got.Reset()
	v.Fit(wire.Size{Cols: 20, Rows: 3})
	assert.Contains(t, m.got.String(), screen.Clear+"top")
}

func TestPipeGetsOnlyTheProgramsBytes(t *testing.T) {
	term, _, m := watched(1<<20, wire.Size{})
	term.showLocked([]byte("text"))
	term.Resize(30, 5)
	assert.Equal(t, "text", m.got.String())
}

// openUntrimmed is for tests that use a terminal without its lock, under which a timer would shrink its screen.
func openUntrimmed(events Events, cols, rows, historyLimit int) *Terminal {
	set := NewSet(&proc.Spawner{Children: children()}, nil, events)
	set.trimmer = nil
	return set.Open(0, cols, rows, historyLimit)
}

func TestAPaneFollowsTheLayoutOnceItsViewHasGone(t *testing.T) {
	term, v, _ := watched(1<<20, wire.Size{Cols: 20, Rows: 10})
	term.Resize(30, 5)
	cols, _ := term.size()
	assert.Equal(t, 20, cols)
	v.Detach()
	term.Resize(30, 5)
	cols, _ = term.size()
	assert.Equal(t, 30, cols)
}
