package predict

import (
	"strings"
	"testing"
	"time"
)

// BenchmarkFullScreen starts to follow a 200x50 screen of coloured text. Its bytes bound what a predictor keeps.
func BenchmarkFullScreen(b *testing.B) {
	painting := []byte(strings.Repeat("\r\n"+strings.Repeat("plain \x1b[38;5;99mcolour\x1b[m ", 15), 50))
	out := make([]byte, 0, len(painting))
	b.SetBytes(int64(len(painting)))
	b.ReportAllocs()
	for b.Loop() {
		var p Predictor
		p.Start(200, 50)
		p.Output(out, painting, time.Time{})
	}
}
