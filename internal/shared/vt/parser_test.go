package vt

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// tokens describes what p finds in input when it is read size bytes at a time.
func tokens(p *Parser, input string, size int) string {
	var out strings.Builder
	for src := range slices.Chunk([]byte(input), size) {
		for len(src) > 0 {
			kind, n := p.Next(src)
			switch kind {
			case Text:
				out.Write(src[:n])
			case Rune:
				out.WriteRune(p.Rune)
			case Control:
				fmt.Fprintf(&out, "<^%c>", p.Final+'@')
			case Escape:
				fmt.Fprintf(&out, "<esc %s>", p.Raw()[1:])
			case CSI:
				fmt.Fprintf(&out, "<csi %s %v>", strings.ReplaceAll(string([]byte{p.Private, p.Intermediate, p.Final}), "\x00", ""), p.params[:p.Len()])
			case OSC:
				fmt.Fprintf(&out, "<osc %s>", p.Data())
			case DCS:
				fmt.Fprintf(&out, "<dcs %s>", p.Data())
			}
			src = src[n:]
		}
	}
	return out.String()
}

var cases = []struct{ input, want string }{
	{"plain text of some length~\x7f\r\n", "plain text of some length~<^M><^J>"},
	{"é本🙂", "é本🙂"},
	{"\xe6\x9c\x1b[m", "<csi m []>"},
	{"a\xff\xc0\x9b\xed\xa0\x80\x9b\u009bb", "ab"},
	{"\x1b7\x1b(0\x1b$(Cx", "<esc 7><esc (0>x"},
	{"\x1b[;5H\x1b[?2026$p\x1b[4:3m", "<csi H [-1 5]><csi ?$p [2026]><csi m [4 3]>"},
	{"\x1b[99999999999999999999A", "<csi A [65535]>"},
	{"\x1b[1\r2A", "<^M><csi A [12]>"},
	{"\x1b[1\x18A\x1b[1\x1b[2B", "A<csi B [2]>"},
	{"\x1b[1?2hx\x1b[ 1qy", "xy"},
	{"\x1b[" + strings.Repeat("1;", 40) + "mx", "x"},
	{"\x1b[" + strings.Repeat("0", 300) + "mx", "x"},
	{"\x1b]0;✳ Task\ax", "<osc 0;✳ Task>x"},
	{"\x1b]2;a\nb\x1b\\x", "<osc 2;ab>x"},
	{"\x1b]2;cut\x1b[mx", "<csi m []>x"},
	{"\x1b]2;" + strings.Repeat("long", 9) + "\ax", "x"},
	{"\x1bP$qm\x1b\\x", "<dcs $qm>x"},
	{"\x1bPtmux;\x1b\x1b]0;a\a\x1b\x1b\\b\x1b\\x", "<dcs tmux;\x1b\x1b]0;a\a\x1b\x1b\\b>x"},
	{"\x1bPtmux;" + strings.Repeat("\x1b\x1b\a", 20) + "\x1b\\x", "x"},
	{"\x1bPother\x1b\x1b]0;a\a\x1b\\x", "x"},
	{"\x1b_G\aa\x1b\\\x1b^a\x1b\\\x1bXa\x1b\\\x1bkname\x1b\\x", "x"},
}

func TestTokensDoNotDependOnReads(t *testing.T) {
	for _, c := range cases {
		for size := 1; size <= len(c.input); size++ {
			p := &Parser{MaxString: 32}
			assert.Equal(t, c.want, tokens(p, c.input, size), "%q by %d", c.input, size)
			assert.True(t, p.Ground())
		}
	}
}

func TestPendingBytesLetAnotherParserGoOn(t *testing.T) {
	for _, c := range cases {
		for cut := range len(c.input) {
			first, second := &Parser{MaxString: 32}, &Parser{MaxString: 32}
			got := tokens(first, c.input[:cut], 1000)
			got += tokens(second, string(first.AppendPending(nil))+c.input[cut:], 1000)
			// A string that was being skipped goes on as one that means nothing.
			if before, rest, found := strings.Cut(got, " !"); found {
				_, after, _ := strings.Cut(rest, ">")
				got = before[:len(before)-len("<osc")] + after
			}
			assert.Equal(t, c.want, got, "%q at %d", c.input, cut)
		}
	}
}

func TestPrintableStopsAtEveryOtherByte(t *testing.T) {
	for b := range 256 {
		for at := range 20 {
			src := slices.Repeat([]byte{' ', '~'}, 10)
			want := at
			src[at] = byte(b)
			if b >= ' ' && b <= '~' {
				want = len(src)
			}
			assert.Equal(t, want, printable(src), "%#x at %d", b, at)
		}
	}
}
