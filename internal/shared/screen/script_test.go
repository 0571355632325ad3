package screen

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// step is some output, or a resize.
type step struct {
	output     string
	cols, rows int
}

func (st step) String() string {
	if st.cols > 0 {
		return fmt.Sprintf("%dx%d", st.cols, st.rows)
	}
	return strconv.Quote(st.output)
}

func (st step) apply(s *Screen) {
	if st.cols > 0 {
		s.Resize(st.cols, st.rows)
	}
	s.Write([]byte(st.output))
}

// recording reads what a program wrote to an 80x24 terminal: a quoted string for each key.
func recording(t testing.TB, name string) []step {
	data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	require.NoError(t, err)
	var script []step
	for quoted := range strings.Lines(string(data)) {
		output, err := strconv.Unquote(strings.TrimSpace(quoted))
		require.NoError(t, err)
		script = append(script, step{output: output})
	}
	require.NotEmpty(t, script)
	return script
}

// generate returns a size and a script. With beyondTmux it also uses what tmux 3.3a lacks.
func generate(seed int, beyondTmux bool) (cols, rows int, script []step) {
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	size := func() (int, int) { return 6 + r.IntN(20), 3 + r.IntN(7) }
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	cols, rows = size()
	for range 100 {
		var out string
		switch n := r.IntN(100); {
		case n < 25:
			const text = "The quick brown fox\\ jumps over the lazy dog, 0123456789 times."
			from := r.IntN(len(text) - 1)
			out = text[from:min(len(text), from+1+r.IntN(30))]
		case n < 35:
			out = pick("本", "語", "é", "e\u0301", "✳", "─", "🙂", "本\u0301", "👩\u200d💻", "✔\ufe0f")
		case n < 50:
			out = pick("\r\n", "\r\n", "\r\n", "\n", "\r", "\b", "\t", "\x1bD", "\x1bE", "\x1bM")
		case n < 60:
			out = "\x1b[" + pick("", "0", "1", "2;3", "4", "4:3", "21", "5;7", "8;9", "22", "23;24", "25;27;28;29", "53", "55",
				"31", "92", "39", "44", "105", "49", "38;5;208", "48:5:17", "38;2;1;2;3", "48:2::4:5:6", "58;5;9") + "m"
		case n < 66:
			out = fmt.Sprintf("\x1b[%d;%dH", r.IntN(rows+2), r.IntN(cols+2))
		case n < 82:
			out = "\x1b[" + pick("", "1", "2", "3", "5", "40") + pick(strings.Split("ABCDEFGdZ@PXLMST", "")...)
		case n < 87:
			out = "\x1b[" + pick("K", "K", "1K", "2K", "J", "1J", "2J")
		case n < 89:
			out = pick("\x1b[r", fmt.Sprintf("\x1b[%d;%dr", r.IntN(4), 1+r.IntN(rows+1)))
		case n < 92:
			out = "\x1b[" + pick("4", "?1", "?6", "?7", "?25", "?47", "?1049", "?1049", "?1000", "?1002", "?1006") + pick("h", "l")
		case n < 96:
			out = pick("\x1b7", "\x1b8", "\x1b[s", "\x1b[u", "\x1bH", "\x1b[g", "\x1b[3g", "\x1b(0", "\x1b(B", "\x1b)0", "\x0e", "\x0f",
				"\x1b=", "\x1b>", "\x1bc", "\x1b#8", "\x1b[3J", "x\x1b[4b")
		case n < 98 && beyondTmux:
			out = pick("\x1b]8;id=1;https://example.com/\a", "\x1b]8;;\a", "\x1b[>5u", "\x1b[<u", "\x1b[=3u", "\x1b[>4;2m", "\x1b[5 q",
				"\x1b]2;✳ title\a", "\x1b]11;#102030\a", "\x1b]4;3;red\a", "\x1b[?2004;1004;2026h", "\x1b[59m")
		default:
			cols, rows := size()
			script = append(script, step{cols: cols, rows: rows})
			continue
		}
		script = append(script, step{output: out})
	}
	return cols, rows, script
}

// hitsTmuxBug reports whether the step would meet a fault of tmux 3.3a that the screen does not copy.
func (st step) hitsTmuxBug(s *Screen) bool {
	if st.cols > 0 && st.cols != s.cols && hasOddJoin(s) || st.output == "\x1bc" && s.saved.origin {
		return true
	}
	if st.cols > 0 {
		// It keeps what a narrower alternate screen cuts off, and the cursor out there too.
		// On the main screen it keeps the colour of erased cells that are cut off.
		return st.cols < s.cols && (s.main != nil ||
			slices.ContainsFunc(s.lines, func(l *line) bool { return len(l.styles) > max(l.used, st.cols) }))
	}
	if s.main != nil && s.main.cols != s.cols && (st.output == "\x1b[?47l" || st.output == "\x1b[?1049l") {
		return true // it reflows the alternate screen into history
	}
	if s.lines[s.rows-1].wrapped && (strings.HasSuffix(st.output, "J") || st.output == "\x1bc") {
		return true // it joins what it clears to what is written next
	}
	if !s.modes.Wrap && strings.Contains(st.output, " ") && hasUnderlineColour(s) {
		return true // it skips a space that would change only the colour of the underline
	}
	hasWide := func(l *line) bool { return slices.Contains(l.text, wideLeft) }
	l := s.lines[s.y]
	wide := hasWide(l)
	n := 1
	final := st.output[len(st.output)-1]
	if rest, isCSI := strings.CutPrefix(st.output, "\x1b["); isCSI {
		_, _ = fmt.Sscanf(strings.TrimRight(rest, "@PXL"), "%d", &n)
	} else {
		// It keeps a wide character whose other half is pushed off the edge, or is overwritten
		// in the second column.
		return s.modes.Insert && slices.ContainsFunc(s.lines[s.y:], hasWide) || s.x == 1 && at(l.text, 1) == wideRight && final >= ' '
	}
	switch final {
	case '@': // it leaves old cells in a gap that is wider than what moved
		return wide || 2*n > s.cols-s.x && s.x < s.cols-1
	case 'L':
		return s.editBottom() != s.bottom && 2*n > s.rows-s.y || s.y < s.top && 2*n > s.rows-s.y
	case 'P', 'X', 'K', 'J': // it leaves half of a wide character
		return wide
	}
	return false
}

// hasOddJoin reports whether a line runs on into a blank one, a wide character or nothing.
// Reflowing those, tmux may lose the join, or misplace the cursor and then crash.
func hasOddJoin(s *Screen) bool {
	lines := allLines(s)
	for y, l := range lines[1:] {
		if lines[y].wrapped && (l.used == 0 || at(l.text, 0) == wideLeft) {
			return true
		}
	}
	return lines[len(lines)-1].wrapped
}

func hasUnderlineColour(s *Screen) bool {
	coloured := func(e *extra) bool { return e.value().underline != 0 }
	return coloured(s.pen.extra) || slices.ContainsFunc(s.lines[s.y].extras, coloured)
}

func allLines(s *Screen) []*line {
	var lines []*line
	for r := range s.history.from(0) {
		l := new(line)
		r.decode(l)
		lines = append(lines, l)
	}
	return append(lines, s.lines...)
}
