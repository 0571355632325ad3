package screen

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func styledWords(random *rand.Rand, lines int) string {
	styles := []string{"", "", "31", "38;5;208", "1;4", "48;2;1;2;3", "44"}
	words := strings.Fields("a the window pane history 界面 compress é daemon proxy")
	var text strings.Builder
	for range lines {
		for range random.IntN(20) {
			fmt.Fprintf(&text, "\x1b[%sm%s\x1b[m ", styles[random.IntN(len(styles))], words[random.IntN(len(words))])
		}
		text.WriteString("\r\n")
	}
	return text.String()
}

func historyRecords(s *Screen) (records []string) {
	for r := range s.history.from(0) {
		records = append(records, string(r))
	}
	return records
}

func TestShrinkingChangesNothingThatCanBeRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shrunk := New(80, 24, 2000)
	untouched := New(80, 24, 2000)
	for round := range 30 {
		text := styledWords(random, random.IntN(900))
		cols := 80 - 30*(round/10%2)
		rows := 1 + random.IntN(400) // a taller screen takes lines back from history
		since := untouched.Mark()
		feed(shrunk, text)
		feed(untouched, text)
		for range random.IntN(8) {
			shrunk.Shrink()
		}
		shrunk.Resize(cols, rows)
		untouched.Resize(cols, rows)
		require.Equal(t, historyRecords(untouched), historyRecords(shrunk))
		require.Equal(t, appearance(untouched), appearance(shrunk))
		wantLine, wantMark := untouched.history.after(since)
		line, mark := shrunk.history.after(since)
		require.Equal(t, wantLine, line)
		require.Equal(t, wantMark, mark)
		for r := range shrunk.history.from(line) {
			mark += r.weight()
		}
		require.Equal(t, shrunk.Mark(), mark)
	}
}

func TestAShrunkScreenKeepsAnUnfinishedSequenceButNotItsWritersBuffer(t *testing.T) {
	s := New(80, 24, 0)
	buffer := append(make([]byte, 0, 64<<10), "\x1b[31mred"...)
	s.Write(buffer)
	kept := weak.Make(&buffer[0])
	s.Shrink()
	runtime.GC()
	assert.Nil(t, kept.Value())

	feed(s, "\x1b]2;ti").Shrink()
	assert.Equal(t, "title", feed(s, "tle\a").Title())
}

func TestShrinkingHalvesAColouredHistory(t *testing.T) {
	s := feed(New(200, 24, 2000), styledWords(rand.New(rand.NewPCG(1, 2)), 2100))
	before := s.HistoryBytes()
	for s.Shrink() {
	}
	assert.Less(t, s.HistoryBytes(), before/2)
}
