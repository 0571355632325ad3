package screen

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnswersFollowTheTerminal(t *testing.T) {
	s := New(80, 24, 0)
	ask := func(query string) string {
		s.Write([]byte(query))
		return string(s.TakeReplies())
	}
	s.SetTraits(Traits{Background: "rgb:00/00/00", Palette: [16]string{1: "rgb:aa/00/00"}, CellWidth: 8, CellHeight: 16})
	assert.Equal(t, "\x1b[4;384;640t\x1b[6;16;8t", ask("\x1b[14t\x1b[16t"))
	assert.Equal(t, "\x1b]4;1;rgb:aa/00/00\a", ask("\x1b]4;1;?\a"))

	assert.Empty(t, ask("\x1b[?2031h"))
	s.SetTraits(Traits{Background: "rgb:ff/ff/ff"})
	assert.Equal(t, "\x1b[?997;2n\x1b]11;rgb:ff/ff/ff\a", ask("\x1b]11;?\a"))
	s.SetTraits(Traits{Background: "rgb:ff/ff/ff", CellWidth: 9})
	assert.Empty(t, ask(""))
}

func TestAClipboardReadFindsNothing(t *testing.T) {
	s := New(80, 24, 0)
	s.Write([]byte("\x1b]52;c;?\a\x1b]52;typed;?\a"))
	assert.Equal(t, "\x1b]52;c;\a", string(s.TakeReplies()))
	assert.Empty(t, s.TakeEvents().Copied)
}
