package screen

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/filter"
)

func TestEachQueryGetsOneAnswerAndPassesNoFilter(t *testing.T) {
	for query, answer := range map[string]string{
		"\x1b[c":            "\x1b[?1;2c",
		"\x1b[>c":           "\x1b[>84;0;0c",
		"\x1b[>0q":          "\x1bP>|tmux 3.3a\x1b\\",
		"\x1b[5n":           "\x1b[0n",
		"\x1b[6n":           "\x1b[1;3R",
		"\x1b[?6n":          "\x1b[?1;3R",
		"\x1b[?996n":        "\x1b[?997;2n",
		"\x1b[?2004$p":      "\x1b[?2004;1$y",
		"\x1b[?2026$p":      "\x1b[?2026;2$y",
		"\x1b[?2027$p":      "\x1b[?2027;0$y",
		"\x1b[4$p":          "\x1b[4;2$y",
		"\x1b[?u":           "\x1b[?5u",
		"\x1b[?4m":          "\x1b[>4;0m",
		"\x1b[18t":          "\x1b[8;5;10t",
		"\x1b]10;?\a":       "\x1b]10;rgb:ffff/ffff/ffff\a",
		"\x1b]11;?\x1b\\":   "\x1b]11;rgb:eeee/eeee/dddd\x1b\\",
		"\x1b]4;1;?\a":      "\x1b]4;1;rgb:1010/2020/3030\a",
		"\x1b]4;208;?\a":    "\x1b]4;208;rgb:ffff/8787/0000\a",
		"\x1bP$qm\x1b\\":    "\x1bP1$r0;1;31m\x1b\\",
		"\x1bP+q5463\x1b\\": "\x1bP0+r\x1b\\",
		"\x1b]52;c;?\a":     "\x1b]52;c;\a",
		"\x1b[21t":          "",
	} {
		s := feed(New(10, 5, 0), "ab\x1b[?2004h\x1b[>5u\x1b[1;31m\x1b]4;1;#102030\a")
		s.SetTraits(Traits{Background: "rgb:eeee/eeee/dddd", KittyKeys: true})
		assert.Equal(t, answer, string(feed(s, query).TakeReplies()), "%q", query)
		assert.Empty(t, s.TakeReplies())
		assert.Empty(t, filter.New(filter.Options{Clipboard: true}).Append(nil, []byte(query)), "%q", query)
	}
	assert.Empty(t, feed(New(10, 5, 0), "\x1b[?u").TakeReplies(), "the real terminal lacks kitty's keys")
}

func TestTitleAndBell(t *testing.T) {
	s := feed(New(10, 2, 0), "\x1b]0;✳ Task\a\x1b]7;file:///srv\a")
	assert.Equal(t, Events{Title: true}, s.TakeEvents())
	assert.Equal(t, "file:///srv", s.Path())
	assert.Equal(t, "other", feed(s, "\x1b[22;0t\x1b]2;other\x1b\\\a").Title())
	assert.Equal(t, Events{Title: true, Bell: true}, s.TakeEvents())
	assert.Equal(t, "✳ Task", feed(s, "\x1b[23;0t").Title())
	assert.Equal(t, "\n\n", text(s))
}

func TestCaptureFlags(t *testing.T) {
	s := feed(New(6, 3, 10), "one\r\ntwo\r\nwrapped\r\na\\  ")
	for want, options := range map[string]CaptureOptions{
		"wrappe\nd\na\\\n": {End: 99},
		"one\ntwo\n":       {Start: -99, End: -1},
		"two\nwrappe\n":    {Start: 0, End: -1},
		"wrapped\na\\  \n": {End: 2, Join: true},
		"a\\  \n":          {Start: 2, End: 2, TrailingSpaces: true},
		"a\\\\\n":          {Start: 2, End: 2, Octal: true},
		"":                 {Alternate: true},
	} {
		assert.Equal(t, want, string(s.Capture(options)), "%+v", options)
	}
	assert.Equal(t, "wrappe\nd\na\\\n", string(feed(s, "\x1b[?1049hx").Capture(everything(CaptureOptions{Alternate: true}))))
}

func TestNoHalfOfAWideCharacterIsLeft(t *testing.T) {
	for edit, want := range map[string]string{
		"\x1b[2Gx": " x語", "\x1b[1Gx": "x 語", "\x1b[2G\x1b[X": "  語", "\x1b[2G\x1b[P": " 語",
		"\x1b[2G\x1b[@": "", "\x1b[4G\x1b[K": "本", "\x1b[2G日": " 日",
	} {
		assert.Equal(t, want+"\n", text(feed(New(4, 1, 0), "本語"+edit)), "%q", edit)
	}
}

func TestEmojiOfUnicode16And17AreWide(t *testing.T) {
	for _, r := range "\U0001FA89\U0001FAE9\U0001F6D8\U0001FAEF" {
		assert.Equal(t, 2, RuneWidth(r), "%U", r)
	}
}

func TestResetKeepsHistory(t *testing.T) {
	s := New(10, 3, 10)
	assert.True(t, s.Pristine())
	feed(s, numbered(1, 4)+everyModeSet+"\x1b]2;never ends").Reset()
	assert.False(t, s.Pristine())
	assert.Equal(t, New(10, 3, 10).Modes(), s.Modes())
	assert.Equal(t, "line 1\nline 2\nnew\n\n\n", text(feed(s, "new")))
}

func TestHistoryLimit(t *testing.T) {
	s := feed(New(20, 2, 2000), numbered(1, 9000))
	assert.InDelta(t, 1900, s.HistorySize(), 100)
	oldest := 9000 - s.HistorySize()
	s.Resize(20, 800) // takes lines back across blocks
	assert.Equal(t, strings.ReplaceAll(numbered(oldest, 9000), "\r", "")+"\n", text(s))
	assert.Zero(t, feed(New(20, 2, 0), numbered(1, 9)).HistorySize())
}

func heap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestMemoryIsBounded(t *testing.T) {
	for name, c := range map[string]struct{ start, unit string }{
		"line": {"", "x"}, "OSC": {"\x1b]2;", "x"}, "DCS": {"\x1bP", "x"}, "CSI": {"\x1b[", "1;"}, "marks": {"e", "\u0301"},
		"queries": {"", "\x1b[c"}, "titles": {"", "\x1b[22t"}, "keys": {"", "\x1b[>1u"},
	} {
		chunk := bytes.Repeat([]byte(c.unit), 32<<10/len(c.unit))
		before := heap()
		s := feed(New(80, 24, 2000), c.start)
		for range 48 {
			s.Write(chunk)
		}
		assert.Less(t, heap()-before, 256<<10, name)
		runtime.KeepAlive(s)
		runtime.KeepAlive(chunk)
	}
}

func TestFullHistoryIsSmall(t *testing.T) {
	before := heap()
	s := New(80, 24, 2000)
	for n := range 2100 {
		s.Write(fmt.Appendf(nil, "%079d\r\n", n))
	}
	assert.Less(t, heap()-before, 64<<10)
	assert.Less(t, s.HistoryBytes(), 48<<10)
}

func TestPackRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 8, 9, 100, 8000, 200000} {
		for _, alphabet := range []int{1, 2, 256} {
			data := make([]byte, size)
			for i := range data {
				data[i] = byte(r.IntN(alphabet))
			}
			require.True(t, bytes.Equal(data, unpack(nil, pack(nil, data))), "%d bytes of %d kinds", size, alphabet)
		}
	}
}

// FuzzScreen reads the byte 0xff, which is never UTF-8, and the two after it as a resize.
func FuzzScreen(f *testing.F) {
	f.Add([]byte(everyModeSet))
	for seed := range 20 {
		var data []byte
		_, _, script := generate(seed, true)
		for _, step := range script {
			data = append(data, step.output...)
			if step.cols > 0 {
				data = append(data, 0xff, byte(step.cols), byte(step.rows))
			}
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, cut := New(9, 4, 20), New(9, 4, 20)
		for len(data) > 0 {
			output, rest, _ := bytes.Cut(data, []byte{0xff})
			whole.Write(output)
			for i := range output {
				cut.Write(output[i : i+1])
			}
			data = rest
			if len(data) >= 2 {
				whole.Resize(int(data[0]%32), int(data[1]%16))
				cut.Resize(whole.Size())
				data = data[2:]
			}
		}
		require.Equal(t, appearance(whole), appearance(cut))
		require.Equal(t, describe(whole), describe(cut))
		viewer := New(whole.cols, whole.rows, 0)
		paint(t, whole, viewer, 0)
		grid := CaptureOptions{End: whole.rows}
		require.Equal(t, visible(whole.Capture(grid)), visible(viewer.Capture(grid)))
	})
}

// visible drops joiners, which a painting leaves out where they would join two cells.
func visible(capture []byte) string {
	return string(bytes.ReplaceAll(capture, []byte(string(zeroWidthJoiner)), nil))
}

func TestLooseJoinerJoinsNothingInAPainting(t *testing.T) {
	s, viewer := New(9, 2, 0), New(9, 2, 0)
	s.Write([]byte("ab✳x\r👩\u200d"))
	paint(t, s, viewer, 0)
	require.Equal(t, byte('x'), viewer.lines[0].text[3])
}

func TestTinyScreens(t *testing.T) {
	for seed := range 8 * *seeds {
		cols, rows, script := generate(seed, true)
		s := New(cols%4, rows%3, seed%7)
		for _, step := range script {
			if step.cols > 0 {
				step.cols, step.rows = 1+step.cols%4, step.rows%3
			}
			step.apply(s)
		}
		viewer := New(s.cols, s.rows, 0)
		grid := CaptureOptions{End: s.rows}
		paint(t, s, viewer, 0)
		require.Equal(t, string(s.Capture(grid)), string(viewer.Capture(grid)), "seed %d", seed)
	}
}
