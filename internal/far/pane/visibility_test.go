package pane

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// slowView is a view at the end of a slow link, which sends only when it is given turns.
type slowView struct {
	mirror
	term   *Terminal
	view   *View
	turns  int
	nearby bool
	// reached is where the last output left it.
	reached screen.Place
	// filter is near's, and passed is what it let through.
	filter *filter.Filter
	passed strings.Builder
}

func (s *slowView) Output(data []byte, reached screen.Place) {
	s.reached = reached
	allowed := s.filter.Append(nil, data)
	s.passed.Write(allowed)
	s.Write(allowed)
}

func (s *slowView) Restart()         { s.filter.Reset() }
func (s *slowView) Painted()         {}
func (s *slowView) Closing()         {}
func (s *slowView) Backlogged()      {}
func (s *slowView) Piece() int       { return 4 << 10 }
func (s *slowView) LikelyFast() bool { return s.nearby }
func (s *slowView) Moved() time.Time { return time.Now() }

func (s *slowView) Admit(Priority, int) bool {
	if s.turns == 0 {
		return false
	}
	s.turns--
	return true
}

func (s *slowView) give(turns int) {
	s.turns = turns
	s.view.Grant(0)
	s.turns = 0
}

// write is a program's, and returns what it could not write without waiting.
func (s *slowView) write(text string) (rest string) {
	s.term.mu.Lock()
	defer s.term.mu.Unlock()
	for text != "" {
		n, _ := s.term.views.allowance()
		if n == 0 {
			break
		}
		n = min(n, len(text))
		s.term.showLocked([]byte(text[:n]))
		text = text[n:]
	}
	return text
}

func newSlowView(before string) *slowView {
	const cols, lines, history = 40, 10, 100_000
	s := &slowView{filter: filter.New(filter.Options{Clipboard: true})}
	s.Screen = screen.New(cols, lines, history)
	s.term = openUntrimmed(Events{Bell: func(relay.SurfaceID) {}}, cols, lines, history)
	s.term.Print([]byte(before))
	s.view = NewView(s.term, s, wire.Open{Credit: 1 << 30})
	s.view.Attach(wire.Size{Cols: cols, Rows: lines})
	return s
}

func numbered(from, to int) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&text, "\x1b[3%dmline %d\x1b[m %s\r\n", n%8, n, strings.Repeat("w", n%7*9))
	}
	return text.String()
}

func grid(s *screen.Screen) string { return string(s.Capture(screen.CaptureOptions{End: math.MaxInt})) }

// rows does not join wrapped lines, since a terminal forgets the wrap where skipping began.
func rows(s *screen.Screen) string {
	return string(s.Capture(screen.CaptureOptions{Start: math.MinInt, End: math.MaxInt, Escapes: true}))
}

func TestScreenComesFirstAndStaysRightWhileHistoryFollows(t *testing.T) {
	s := newSlowView(numbered(0, 2000))
	s.give(1)
	assert.Equal(t, grid(s.term.screen), grid(s.Screen))
	assert.Zero(t, s.HistorySize())
	assert.Equal(t, History, s.view.priority())

	require.Empty(t, s.write("typed"), "a key's echo does not wait for the history")
	assert.Equal(t, Seen, s.view.priority())
	for s.view.behind {
		had := s.HistorySize()
		s.give(1)
		require.Equal(t, grid(s.term.screen), grid(s.Screen))
		require.Greater(t, s.HistorySize(), had)
	}
	assert.Equal(t, painted(s.term.screen), painted(s.Screen))
}

func TestANearbyViewGetsItsHistoryWithItsScreen(t *testing.T) {
	s := newSlowView(numbered(0, 2000))
	s.nearby = true
	for grid(s.Screen) != grid(s.term.screen) {
		s.give(1)
	}
	assert.Equal(t, painted(s.term.screen), painted(s.Screen))
}

func TestOnlyAFreshWordThatItIsHiddenLetsAProgramRunAhead(t *testing.T) {
	text := numbered(0, 10_000)
	s := newSlowView("")
	s.view.moved = time.Now().Add(-time.Hour)
	rest := s.write(text)
	require.NotEmpty(t, rest, "a view in view paces its program")

	s.view.SetVisibility(Hidden)
	s.view.toldAt = time.Now().Add(-visibilityLife)
	rest = s.write(rest)
	require.NotEmpty(t, rest, "the user may have gone to it since")

	s.view.SetVisibility(Hidden)
	assert.Empty(t, s.write(rest))
	s.give(math.MaxInt)
	assert.True(t, rows(s.term.screen) == rows(s.Screen))
}

func TestAViewThatIsTypedIntoIsNotHidden(t *testing.T) {
	s := newSlowView("")
	s.view.NoteInput()
	s.view.SetVisibility(Hidden)
	assert.NotEmpty(t, s.write(numbered(0, 10_000)))
}

func TestSignalsOfSkippedOutputArriveOnceAndFirst(t *testing.T) {
	signals := []string{"\x1b]9;built\x1b\\", "\x1b]777;notify;a;b\x1b\\", "\x1b]52;c;" + strings.Repeat("QUJD", 50_000) + "\x1b\\", "\a"}
	s := newSlowView("")
	s.view.SetVisibility(Hidden)
	s.view.toldAt = time.Now().Add(time.Hour)
	s.write(signals[0] + numbered(0, 5000) + "\x1bPtmux;" + strings.ReplaceAll(signals[1], "\x1b", "\x1b\x1b") + "\x1b\\" + signals[2] + signals[3])
	require.True(t, s.view.behind)
	for s.view.priority() == Seen {
		s.give(1)
	}
	assert.True(t, s.passed.String() == strings.Join(signals, ""), "%.200q", s.passed.String())
	s.give(math.MaxInt)
	for _, signal := range signals {
		assert.Equal(t, 1, strings.Count(s.passed.String(), signal))
	}
}

func TestAViewSettlesToItsScreenWhateverItsTurnsAndVisibility(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.IntRange(0, 500).Draw(t, "history")
		s := newSlowView(numbered(0, line))
		unwritten := ""
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				n := rapid.IntRange(1, 700).Draw(t, "lines")
				unwritten = s.write(unwritten + numbered(line, line+n))
				line += n
			},
			"shrink": func(*rapid.T) {
				for more := true; more; {
					_, more = s.term.shrinkSome()
				}
			},
			"turns": func(t *rapid.T) { s.give(rapid.IntRange(1, 5).Draw(t, "turns")) },
			"visibility": func(t *rapid.T) {
				s.view.SetVisibility(rapid.SampledFrom([]Priority{Focused, Seen, Hidden}).Draw(t, "visibility"))
			},
		})
		for ; unwritten != ""; unwritten = s.write(unwritten) {
			s.give(1)
		}
		s.give(math.MaxInt)
		require.True(t, rows(s.term.screen) == rows(s.Screen))
	})
}

func TestResizesWhileHistoryFollowsLoseAndRepeatNoLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSlowView(numbered(0, 900))
		s.nearby = rapid.Bool().Draw(t, "nearby")
		s.give(1)
		for range 3 {
			size := wire.Size{Cols: 40, Rows: rapid.IntRange(4, 30).Draw(t, "rows")}
			s.Resize(size.Cols, size.Rows)
			s.give(rapid.IntRange(0, 1).Draw(t, "parts drawn for the old size"))
			s.view.Fit(size)
			s.give(rapid.IntRange(0, 1).Draw(t, "parts drawn for the new size"))
			if !s.view.behind {
				s.give(math.MaxInt)
			}
		}
		s.give(math.MaxInt)
		lines := regexp.MustCompile(`line \d+`)
		require.True(t, slices.Equal(lines.FindAllString(rows(s.term.screen), -1), lines.FindAllString(rows(s.Screen), -1)))
	})
}

func TestResizesWhileOutputIsSkippedLoseAndRepeatNoLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSlowView("")
		line := 0
		// Where a screen has little history, its count of the lines that can come back is not exact after a reflow.
		widths, least := []int{40}, 0
		if rapid.Bool().Draw(t, "reflows") {
			widths, least = []int{40, 70, 100}, 100
		}
		write := func(least int) {
			n := rapid.IntRange(least, least+50).Draw(t, "lines")
			s.term.Print([]byte(numbered(line, line+n)))
			line += n
		}
		resize := func() {
			size := wire.Size{Cols: rapid.SampledFrom(widths).Draw(t, "cols"), Rows: rapid.IntRange(4, 30).Draw(t, "rows")}
			s.Resize(size.Cols, size.Rows)
			s.view.Fit(size)
		}
		write(least)
		s.give(math.MaxInt)
		// The grid that is painted then can part a wrapped line, which a later reflow does not join again.
		if least == 0 && rapid.Bool().Draw(t, "a resize while output only waits") {
			write(0)
			write(0)
			resize()
			s.give(rapid.IntRange(0, 1).Draw(t, "turns"))
		}
		s.view.Repaint()
		for range rapid.IntRange(1, 3).Draw(t, "resizes") {
			write(0)
			resize()
		}
		s.give(math.MaxInt)
		lines := regexp.MustCompile(`line \d+`)
		require.Equal(t, lines.FindAllString(rows(s.term.screen), -1), lines.FindAllString(rows(s.Screen), -1))
	})
}

func TestAResizeWithoutALinkLosesNoLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shown := rapid.IntRange(100, 150).Draw(t, "lines before the link is lost")
		s := newSlowView(numbered(0, shown))
		s.give(math.MaxInt)
		size := wire.Size{Cols: rapid.SampledFrom([]int{40, 70, 100}).Draw(t, "cols"), Rows: rapid.IntRange(4, 30).Draw(t, "rows")}
		if size.Cols == 40 && rapid.Bool().Draw(t, "the host still hears of the size") {
			s.view.Fit(size)
		}
		s.view.Detach()
		s.term.Print([]byte(numbered(shown, shown+rapid.IntRange(0, 50).Draw(t, "lines after"))))
		s.Write([]byte("\x1b7\x1b[H\x1b[2Kreconnecting\x1b8"))
		s.Resize(size.Cols, size.Rows)

		s.Write([]byte(screen.Clear))
		s.view = NewView(s.term, s, wire.Open{Credit: 1 << 30, Since: s.reached})
		s.view.Attach(size)
		s.give(math.MaxInt)
		lines := regexp.MustCompile(`line \d+`)
		want, got := lines.FindAllString(rows(s.term.screen), -1), lines.FindAllString(rows(s.Screen), -1)
		require.Subset(t, got, want)
		if size.Cols == 40 && size.Rows >= 10 {
			require.Equal(t, want, got, "a terminal that is only taller repeats nothing")
		}
	})
}
