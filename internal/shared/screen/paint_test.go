package screen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/filter"
)

// everyModeSet leaves a terminal with as much set as a program can.
const everyModeSet = "\x1b[>1u\x1b[?1049hjunk\x1b[>3u\x1b[2;3r\x1b[?1;5;6;12;1003;1004;1005;1006;1016;2004;2026;2031h" +
	"\x1b[?7;25l\x1b[4h\x1b=\x1b[3 q\x1b[>4;2m\x1b[1;44;58;5;1m\x1b(0\x1b)0\x0e\x1b]8;;http://example.com\a"

func feed(s *Screen, output string) *Screen {
	s.Write([]byte(output))
	return s
}

func numbered(from, to int) string {
	var out strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintf(&out, "line %d\r\n", n)
	}
	return out.String()
}

func text(s *Screen) string { return string(s.Capture(everything(CaptureOptions{}))) }

// paint paints one screen into another, checking each chunk on the way.
func paint(t testing.TB, from, to *Screen, since Mark) {
	var all []byte
	last := min(since, from.Mark())
	from.Paint(since, func(chunk []byte, reached Mark) {
		require.LessOrEqual(t, len(chunk), 32<<10)
		require.GreaterOrEqual(t, reached, last)
		last = reached
		all = append(all, chunk...)
	})
	require.Equal(t, from.Mark(), last)
	to.Write(all)

	whole := string(all[:len(all)-len(from.parser.AppendPending(nil))])
	require.Equal(t, whole, string(filter.New(filter.Options{}).Append(nil, all)))
	for _, wipe := range []string{"\x1b[2J", "\x1b[3J", "\x1bc"} {
		require.NotContains(t, whole, wipe)
	}
}

// appearance describes all that a person could see of a screen, and the state that later output meets.
func appearance(s *Screen) string {
	var out strings.Builder
	for _, l := range allLines(s) {
		for x := range s.cols {
			c := l.cell(x)
			e := c.extra.value()
			out.Write(c.appendText(nil))
			if c.kind != wideRight && (c.style != 0 || e.hyperlink != "" || e.underline != 0) {
				fmt.Fprintf(&out, "<%x %x %s>", c.style, e.underline, e.hyperlink)
			}
		}
		out.WriteByte('\n')
	}
	saved := s.saved
	saved.x, saved.y = min(saved.x, s.cols-1), min(saved.y, s.rows-1)
	for _, c := range []cursor{s.cursor, saved} {
		fmt.Fprintln(&out, c.x, c.y, c.pen.style, c.pen.extra.value(), c.graphics, c.shift, c.origin)
	}
	fmt.Fprintln(&out, s.Modes(), s.top, s.bottom, s.Tabs(), s.Title(), s.keys, s.colourOf(3), s.colourOf(257))
	return out.String()
}

func TestPaintReproducesGeneratedScreens(t *testing.T) {
	for seed := range 8 * *seeds {
		cols, rows, script := generate(seed, true)
		run := func(script []step) (want, got string) {
			s := New(cols, rows, 1000)
			for _, step := range script {
				step.apply(s)
			}
			if s.main != nil && (s.main.cols != s.cols || len(s.main.lines) != s.rows) || s.origin && s.y > s.bottom {
				return "", "" // no sequence leads a terminal of one size into these states
			}
			viewer := feed(New(s.cols, s.rows, 100000), everyModeSet)
			paint(t, s, viewer, 0)
			want, got = appearance(s), appearance(viewer)
			return want + text(feed(s, "\x1b[?47l")), got + text(feed(viewer, "\x1b[?47l"))
		}
		differs := func(script []step) bool {
			want, got := run(script)
			return want != got
		}
		if differs(script) {
			script = shrink(script, differs)
			want, got := run(script)
			require.Equal(t, want, got, "seed %d, %dx%d: %v", seed, cols, rows, script)
		}
	}
}

func TestOutputFollowsAPaintAtAnyByte(t *testing.T) {
	for _, name := range []string{"vim", "less", "top"} {
		var output string
		for _, step := range recording(t, name) {
			output += step.output
		}
		for cut := 0; cut < len(output); cut += 397 {
			s := feed(New(80, 24, 2000), output[:cut])
			viewer := New(80, 24, 2000)
			paint(t, s, viewer, 0)
			next := output[cut:min(cut+2000, len(output))]
			require.Equal(t, appearance(feed(s, next)), appearance(feed(viewer, next)), "%s at %d", name, cut)
		}
	}
}

func TestPaintEndsWithWhatIsUnfinished(t *testing.T) {
	output := "a本\x1b[1;31mb\x1b]2;✳\x1b\\\x1b(0q\x1bPx\x1b\x1by\x1b\\z"
	for cut := range len(output) {
		s := feed(New(10, 3, 0), output[:cut])
		viewer := New(10, 3, 0)
		paint(t, s, viewer, 0)
		assert.Equal(t, appearance(feed(s, output[cut:])), appearance(feed(viewer, output[cut:])), "at %d", cut)
	}
}

func TestPaintKeepsWrappedLinesJoined(t *testing.T) {
	s := feed(New(10, 3, 100), "123456789本"+strings.Repeat("long ", 20)+"\r\n0123456789\r\nend")
	viewer := New(10, 3, 100)
	paint(t, s, viewer, 0)
	joined := everything(CaptureOptions{Join: true})
	assert.Equal(t, string(s.Capture(joined)), string(viewer.Capture(joined)))
}

func TestPaintKeepsTheViewersScrollback(t *testing.T) {
	viewer := feed(New(10, 3, 100), "mine\r\nold\r\nold\r\nold")
	paint(t, feed(New(10, 3, 100), "new"), viewer, 0)
	assert.Equal(t, "mine\nnew\n\n\n", text(viewer))
}

func TestRepaintDoesNotRepeatHistory(t *testing.T) {
	for _, cols := range []int{20, 5, 40} {
		s := feed(New(20, 5, 9000), numbered(1, 1500))
		viewer := New(20, 5, 9000)
		paint(t, s, viewer, 0)
		mark := s.Mark()
		s.Resize(cols, 5)
		viewer.Resize(cols, 5)
		if cols < 20 {
			mark = s.Mark() // narrowing pushed rows of the grid into history
		}
		paint(t, feed(s, numbered(1501, 2000)), viewer, mark)
		assert.Equal(t, text(s), text(viewer), "%d columns", cols)
	}
}

func TestInterruptedPaintResumes(t *testing.T) {
	for offset := range 12 { // so that the chunk ends at each byte of a line
		s := feed(New(20, 5, 5000), strings.Repeat("x", offset)+numbered(1, 4000))
		viewer := New(20, 5, 5000)
		left := 1
		var mark Mark
		s.Paint(0, func(chunk []byte, reached Mark) {
			left--
			if left >= 0 {
				viewer.Write(chunk)
				mark = reached
			}
		})
		require.Less(t, mark, s.Mark())
		paint(t, s, viewer, mark)
		require.Equal(t, text(s), text(viewer))
	}
}

func TestPaintOfAResizedAlternateScreenLosesNoLine(t *testing.T) {
	s := feed(New(20, 10, 100), numbered(1, 15)+"$ vi\r\n\x1b[?1049hediting")
	s.Resize(12, 4)
	viewer := New(12, 4, 100)
	paint(t, s, viewer, 0)
	assert.Equal(t, text(feed(s, "\x1b[?1049l$")), text(feed(viewer, "\x1b[?1049l$")))
}

func TestResetModesAndClearUndoEverything(t *testing.T) {
	assert.Equal(t, appearance(feed(New(10, 5, 0), everyModeSet+ResetModes+Clear+"\x1b7")), appearance(New(10, 5, 0)))

	x, y := feed(New(10, 5, 0), "\x1b[?1049h\x1b[?1049l\x1b[2;4r\x1b[3;5H"+ResetModes).Cursor()
	assert.Equal(t, [2]int{4, 2}, [2]int{x, y})
}

func TestFilterCleanupUndoesEverything(t *testing.T) {
	for seed := range 200 {
		_, _, script := generate(seed, true)
		f := filter.New(filter.Options{})
		s := New(20, 8, 0)
		for _, step := range append(script, step{output: everyModeSet[:seed%len(everyModeSet)]}) {
			s.Write(f.Append(nil, []byte(step.output)))
		}
		s.Write(f.Cleanup())
		fresh := New(20, 8, 0)
		require.Equal(t, fresh.Modes(), s.Modes(), "seed %d", seed)
		require.Equal(t, cursor{x: s.x, y: s.y}, s.cursor, "seed %d", seed)
		require.Equal(t, []int{0, 7}, []int{s.top, s.bottom}, "seed %d", seed)
		require.Subset(t, s.Tabs(), fresh.Tabs(), "seed %d", seed)
		require.Equal(t, fresh.colourOf(3), s.colourOf(3), "seed %d", seed)
	}
}

func TestPlainScreenNeedsNoCleanup(t *testing.T) {
	f := filter.New(filter.Options{})
	feed(New(10, 3, 10), "\x1b[31mred\x1b[m"+numbered(1, 5)).Paint(0, func(chunk []byte, _ Mark) { f.Append(nil, chunk) })
	assert.Empty(t, string(f.Cleanup()))
}
