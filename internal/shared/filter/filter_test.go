package filter

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func run(f *Filter, input string, size int) string {
	var out []byte
	for chunk := range slices.Chunk([]byte(input), size) {
		out = f.Append(out, chunk)
	}
	return string(out)
}

func check(t *testing.T, input, want string) {
	t.Helper()
	for size := 1; size <= len(input)+2; size++ {
		assert.Equal(t, "<"+want+">", run(New(Options{Clipboard: true}), "<"+input+">", size), "%q by %d", input, size)
	}
}

var allowed = []string{
	"\x1b]133;A\a\x1b]133;B\x1b\\\x1b]133;P;k=s\a\x1b]133;C\a\x1b]133;D;130\a",
	"text\r\n\t\b\a", "本✳e\u0301", "\x1b[38;2;1;2;3m", "\x1b[4:3;58:2::1:2:3m", "\x1b[2;3H\x1b[K\x1b[2J\x1b[3J\x1b[2;9r",
	"\x1b7\x1b8\x1bM\x1b(0\x0e\x1bc", "\x1b[?2004h", "\x1b[?1000;1006l", "\x1b[?1049h", "\x1b[?2026h", "\x1b[5 q",
	"\x1b[>5u\x1b[<u\x1b[=1;1u", "\x1b[>4;2m", "\x1b[22;0;0t\x1b[23;0;0t", "\x1b]0;✳ Task\a",
	"\x1b]8;;https://example.com\x1b\\", "\x1b]8;;\a", "\x1b]9;3 tests done\a", "\x1b]9;4;1;50\a", "\x1b]777;notify;a;b\a",
	"\x1b]99;i=1:d=0:p=title;Done\x1b\\", "\x1b]52;c;aGk=\a", "\x1b]11;#102030\a", "\x1b]4;1;rgb:ff/00/00\x1b\\", "\x1b]104\a",
}

var dropped = []string{
	"\x1b]133;\a", "\x1b]133;L\a", "\x1b]133;AB\a",
	"\x05", "\x00", "\x1bZ", "\x1b[c", "\x1b[6n", "\x1b[x", "\x1b[21t", "\x1b[8;1;1t", "\x1b[23t", "\x1b[5i", "\x1b[1;1;1;1;1T",
	"\x1b[1;1;1;1;1;1*y", "\x1b[?1;1S", "\x1b[?2048h", "\x1b[?5522h", "\x1b[2h", "\x1b[12l", "\x1b[>1;2m", "\x1b%@", "\x1b G",
	"\x1b]52;c;?\a", "\x1b]052;c;?\a", "\x1b]52;c;aGk=;?\a", "\x1b]52;?\a", "\x1b]5522;type=read\a", "\x1b]5113;ac=send\a",
	"\x1b]1337;File=:\a", "\x1b]7;file:///etc\a", "\x1b]50;?\a", "\x1b]9;7;calc\a", "\x1b]9;9;/\a", "\x1b]9;12\a", "\x1b]777;other\a",
	"\x1b]99;p=?;\a", "\x1b]99;a=report;x\a", "\x1b]99;c=1;x\a", "\x1b]11;?\a", "\x1b]2;a\u009c\u009b6n\a", "\x1b]2;a\x9c\a",
	"\x1bP@kitty-cmd{}\x1b\\", "\x1bP1000p\x1b\\", "\x1b_Ga=q\x1b\\", "\x1bkname\x1b\\",
	"\x9b", "\u009b", "\xc0\x9b", "\xe6\x9c",
}

func TestAllowed(t *testing.T) {
	for _, input := range allowed {
		check(t, input, input)
	}
}

func TestDropped(t *testing.T) {
	for _, input := range dropped {
		check(t, input, "")
	}
}

func TestRewritten(t *testing.T) {
	check(t, "\x1b[?2048;25;9;7h", "\x1b[?25;7h")
	check(t, "\x1b]2;a #(id)\a\x1b]01;b#\x1b\\", "\x1b]2;a ♯(id)\a\x1b]1;b♯\x1b\\")
	check(t, "\x1b]9;#{a}\a\x1b]777;notify;#[b];c'\a\x1b]99;i=1;#(d)\a", "\x1b]9;♯{a}\a\x1b]777;notify;♯[b];c’\a\x1b]99;i=1;♯(d)\a")
	check(t, "\x1b]8;;https://a/b_(c)'$(d)#F(e)#{f}#\a", "\x1b]8;;https://a/b_(c)%27$%28d)#F%28e%29%23%7Bf%7D\a")
	check(t, "\x1b[?3;4l", "\x1b[H\x1b[2J")
	check(t, "\x1b]4;1;red;2;?;3;blue\a", "\x1b]4;1;red\a\x1b]4;3;blue\a")
	check(t, "\x1b]10;?;black\a", "\x1b]11;black\a")
	check(t, "\x1b]8;;file:///Applications/Calculator.app\a", closeHyperlink)
	check(t, "\x1b]8;https://x;vscode://x\a", closeHyperlink)
	check(t, "\x1b[1\x05\r2A", "\r\x1b[12A")
	check(t, "\x1b\x1b[c[6n", "[6n")
}

func wrap(inside string) string {
	return "\x1bPtmux;" + strings.ReplaceAll(inside, "\x1b", "\x1b\x1b") + "\x1b\\"
}

func TestPassthroughIsUnwrappedAndFiltered(t *testing.T) {
	for _, input := range allowed {
		check(t, wrap(input), input)
	}
	for _, input := range dropped {
		check(t, wrap(input), "")
	}
	check(t, wrap("\x1b]2;#(id)\a"), "\x1b]2;♯(id)\a")
	check(t, wrap("\x1b[")+wrap("6n"), "6n")
	check(t, wrap(wrap("\x1b]9;twice\a")), "")

	f := New(Options{})
	assert.Equal(t, "\x1b]9;4;3;\a", run(f, wrap("\x1b]52;c;aGk=\a\x1b]9;4;3;\a"), 5))
	assert.Equal(t, "\x1b]9;4;0\x1b\\", string(f.Cleanup()))
}

func TestNotificationsAndCopiesAreReported(t *testing.T) {
	var got []string
	f := New(Options{
		Clipboard: true, NoTitles: true,
		Notified: func(sequence string) { got = append(got, sequence) },
		Copied:   func(text []byte) { got = append(got, string(text)) },
	})
	run(f, "a\x1b]9;#{b}\a\x1b]9;4;1;5\a\x1b]9;7;calc\a\x1b]52;c;?\a"+wrap("\x1b]52;c;aGk=\a\x1b]777;notify;c;d\a"), 3)
	assert.Equal(t, []string{"\x1b]9;♯{b}\a", "hi", "\x1b]777;notify;c;d\a"}, got)
	assert.Empty(t, run(f, "\x1b]2;title\a", 3))
}

func TestClipboardFollowsThePolicy(t *testing.T) {
	write := "\x1b]52;c;" + strings.Repeat("aGkh", 100000) + "\a"
	assert.Len(t, run(New(Options{Clipboard: true}), write, 4096), len(write))
	assert.Empty(t, run(New(Options{}), "\x1b]52;c;aGk=\a"+write, 4096))
}

func TestEndlessSequenceTakesNoMemory(t *testing.T) {
	chunk := bytes.Repeat([]byte{'1'}, maxClipboard)
	for _, start := range []string{"\x1b]52;c;", "\x1bP", "\x1bPtmux;", "\x1b_", "\x1b["} {
		f := New(Options{Clipboard: true})
		f.Append(f.Append(nil, []byte(start)), chunk)
		assert.Zero(t, testing.AllocsPerRun(2, func() { f.Append(nil, chunk) }), "%q", start)
		assert.False(t, f.parser.Ground())
		f.Reset()
		assert.Equal(t, "after", run(f, "after", 5))
	}
}

func TestCleanup(t *testing.T) {
	for input, want := range map[string]string{
		"plain\r\n": "",
		"\x1b[1;38;5;4mx\x1b[22;39m\x1b[44m\x1b[0m":   "",
		"\x1b[?1049h\x1b[?25l\x1b[?25h\x1b[?1049l":    "",
		"\x1b[>1u\x1b[<u\x1b[?2004h\x1b[?2004l\x1b[r": "",
		"\x1b[38;2;0;0;0m":                            "\x1b[m",
		"\x1b[?25l\x1b[?1000h":                        "\x1b[?25h\x1b[?1000l",
		"\x1b[>1u\x1b[?1049h\x1b[>1u\x1b[>5u":         "\x1b[<2u\x1b[?1049l\x1b[<1u",
		"\x1b]11;red\a\x1b[22t":                       "\x1b]111\x1b\\\x1b[23;0t",
	} {
		f := New(Options{})
		run(f, input, 100)
		assert.Equal(t, want, string(f.Cleanup()), "%q", input)
		assert.Empty(t, f.Cleanup())
	}
}

func FuzzFilter(f *testing.F) {
	for _, input := range slices.Concat(allowed, dropped) {
		f.Add(input, uint8(0))
		f.Add(wrap(input), uint8(0))
	}
	// What may come out, said a second way.
	safe := regexp.MustCompile(`^(?:[^\x00-\x1f\x7f-\x9f]|[\x07-\x0f]` +
		`|\x1b(?:[78=>DEHMc]|[()][0B]|#8)` +
		"|\x1b\\[(?:[0-9;:]*m|[0-9;]*[@A-MPSTXZ`abd-hlr-u]|[0-9;]* q|\\?[0-9;]+[hl]|>[0-9;]*[mnu]|[<=][0-9;]*u)" +
		`|\x1b\]0*(?:133;[A-DP](?:;[0-9]*|;k=[iscr])?|(?:[01289]|99|777)(?:;[^\x00-\x1f\x7f-\x9f]*)?|(?:4|1[012]|52|104|11[012])(?:;[ -9:;=A-Za-z]*)?)(?:\x07|\x1b\\))*$`)
	f.Fuzz(func(t *testing.T, input string, size uint8) {
		options := Options{Clipboard: true}
		out := run(New(options), input, len(input)+1)
		require.True(t, utf8.ValidString(out))
		require.Regexp(t, safe, out)
		require.Equal(t, out, run(New(options), input, int(size)+1))
		require.Equal(t, out, run(New(options), out, len(out)+1), "what passes once passes again")
	})
}

func benchmark(b *testing.B, line string) {
	src := bytes.Repeat([]byte(line), 32<<10/len(line))
	f := New(Options{})
	dst := make([]byte, 0, len(src))
	b.SetBytes(int64(len(src)))
	for b.Loop() {
		f.Append(dst, src)
	}
}

func BenchmarkPlain(b *testing.B) { benchmark(b, strings.Repeat("some words ", 7)+"\r\n") }

func BenchmarkColoured(b *testing.B) { benchmark(b, "\x1b[38;5;208msome\x1b[0m words ─ ") }

func TestAPromptMarkLosesItsOptions(t *testing.T) {
	check(t, "\x1b]133;A;click_events=1;k=s\a\x1b]133;C;cmdline=id\a\x1b]133;D;0;aid=1\a\x1b]133;D;x\a", "\x1b]133;A;k=s\a\x1b]133;C\a\x1b]133;D;0\a\x1b]133;D\a")
}
