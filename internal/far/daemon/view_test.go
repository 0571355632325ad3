package daemon

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// mirror is a viewer's terminal.
type mirror struct {
	*screen.Screen
	got strings.Builder
}

func (m *mirror) output(data []byte, _ screen.Mark) {
	m.got.Write(data)
	m.Write(data)
}

func (m *mirror) restart() {}

func watched(credit int, size wire.Size) (*terminal, *view, *mirror) {
	t := &terminal{screen: screen.New(20, 10, 100)}
	m := &mirror{Screen: screen.New(20, 10, 100)}
	v := &view{sink: m, credit: credit}
	t.attach(v, size)
	return t, v, m
}

func painted(s *screen.Screen) string {
	var all strings.Builder
	s.Paint(0, func(data []byte, _ screen.Mark) { all.Write(data) })
	return all.String()
}

func TestViewerPacesTheProgramUntilItIsLeftBehind(t *testing.T) {
	term, v, m := watched(4, wire.Size{Cols: 20, Rows: 10})
	term.show([]byte("four"))
	allowed, wait := term.allowance()
	assert.Zero(t, allowed)
	assert.Positive(t, wait)

	v.moved = time.Now().Add(-patience)
	allowed, _ = term.allowance()
	assert.Equal(t, wire.MaxChunk, allowed)
	for n := range 30 {
		term.show(fmt.Appendf(nil, "\r\nline %d", n))
	}
	assert.Equal(t, "four", m.got.String())

	term.grant(v, 1<<20)
	assert.Equal(t, painted(term.screen), painted(m.Screen))
}

// tmux shrinks a pane at once, and tells its program later.
func TestViewerThatLearnsItsSizeLateIsRepainted(t *testing.T) {
	term, _, m := watched(1<<20, wire.Size{Cols: 20, Rows: 10})
	m.Resize(20, 3)
	term.show([]byte("top\n\n\n\n\n\x1b[H"))
	m.got.Reset()
	term.fitViewer(wire.Size{Cols: 20, Rows: 3})
	assert.Contains(t, m.got.String(), screen.Clear+"top")
}

func TestPipeGetsOnlyTheProgramsBytes(t *testing.T) {
	term, _, m := watched(1<<20, wire.Size{})
	term.show([]byte("text"))
	term.Resize(30, 5)
	assert.Equal(t, "text", m.got.String())
}

// quiet is a link's stream that takes everything and says nothing.
type quiet struct{ io.Reader }

func (quiet) Write(p []byte) (int, error) { return len(p), nil }
func (quiet) Close() error                { return nil }

func TestOtherPanesWaitForTheLeadsPainting(t *testing.T) {
	d := newDaemon()
	l := &link{daemon: d, conn: wire.NewConn(quiet{}), views: map[uint32]*linkView{}}
	for id := range relay.SurfaceID(2) {
		d.surfaces[id] = &surface{}
		d.NewTerminal(id, 80, 24, 2000).Print([]byte(strings.Repeat(strings.Repeat("x", 79)+"\r\n", 2000)))
		l.open(uint32(id), wire.Open{Surface: id, Credit: 1})
	}
	l.release()
	assert.Empty(t, d.terminal(1).views)

	d.terminal(0).grant(&l.lead.view, 1<<20)
	l.release()
	assert.Len(t, d.terminal(1).views, 1)
}
