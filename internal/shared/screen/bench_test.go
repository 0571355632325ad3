package screen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// words returns a source of text that compresses about as prose does.
func words() func() string {
	r := rand.New(rand.NewPCG(1, 1))
	list := make([]string, 500)
	for i := range list {
		word := make([]byte, 2+r.IntN(8))
		for j := range word {
			word[j] = byte('a' + r.IntN(26))
		}
		list[i] = string(word)
	}
	return func() string { return list[r.IntN(1+r.IntN(len(list)))] }
}

func plainOutput() (out []byte) {
	word := words()
	for range 10000 {
		for range 12 {
			out = append(append(out, word()...), ' ')
		}
		out = append(out, "\r\n"...)
	}
	return out
}

func colouredOutput() (out []byte) {
	word := words()
	for y := range 5000 {
		for x := range 12 {
			out = fmt.Appendf(out, "\x1b[38;5;%dm%s\x1b[0m ", (x*7+y)%256, word())
		}
		out = append(out, "\r\n"...)
	}
	return out
}

func redrawOutput() []byte {
	word := words()
	out := []byte("\x1b[?1049h")
	for frame := range 100 {
		for y := range 50 {
			out = fmt.Appendf(out, "\x1b[%d;1H│", y+1)
			for x := range 6 {
				out = fmt.Appendf(out, "\x1b[1;%dm%s\x1b[m %s %s %s ", 31+(frame+x)%7, word(), word(), word(), word())
			}
			out = append(out, strings.Repeat("─", 5)+"\x1b[K"...)
		}
	}
	return out
}

func benchmarkWrite(b *testing.B, output []byte) {
	s := New(200, 50, 2000)
	b.SetBytes(int64(len(output)))
	b.ReportAllocs()
	for b.Loop() {
		for chunk := range slices.Chunk(output, 32<<10) {
			s.Write(chunk)
		}
	}
}

func BenchmarkPlain(b *testing.B)    { benchmarkWrite(b, plainOutput()) }
func BenchmarkColoured(b *testing.B) { benchmarkWrite(b, colouredOutput()) }
func BenchmarkRedraw(b *testing.B)   { benchmarkWrite(b, redrawOutput()) }

func BenchmarkPaint(b *testing.B) {
	s := feed(New(200, 50, 2000), string(plainOutput()))
	for b.Loop() {
		s.Paint(0, func([]byte, Mark) {})
	}
}

func BenchmarkReflow(b *testing.B) {
	s := feed(New(200, 50, 2000), string(plainOutput()))
	for b.Loop() {
		s.Resize(60, 50)
		s.Resize(200, 50)
	}
}
