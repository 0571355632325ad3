package screen

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/agentstate"
)

func TestStatusQueryIsAnsweredWithItsOwnTerminator(t *testing.T) {
	s := New(20, 5, 0)
	s.Write([]byte("\x1b]7501;?\a\x1b]7501;?\x1b\\\x1b]7501;?x\a"))
	assert.Equal(t, "\x1b]7501;?\a\x1b]7501;?\x1b\\", string(s.TakeReplies()))
}

func TestWhatEndsAReport(t *testing.T) {
	for sequence, want := range map[string]agentstate.State{
		"":                       agentstate.Working,
		"\x1b[!p":                agentstate.Working,
		"\x1b[?1049h\x1b[?1049l": agentstate.Working,
		"\a\x1b]133;B\a":         agentstate.Working,
		"\x1b]133;A;k=i\a":       agentstate.Unknown,
		"\x1bc":                  agentstate.Unknown,
	} {
		s := New(20, 5, 0)
		s.Write([]byte("\x1b]7501;state=working\a" + sequence))
		assert.Equal(t, want, s.Agent().Current().State.Known(), "%q", sequence)
	}
}
