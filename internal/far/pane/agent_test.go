package pane

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
)

func (f *fixture) waiter(states ...agentstate.State) *Waiter {
	w := NewWaiter(wire.Order{Until: states})
	f.Offer(w)
	return w
}

func TestAWaitSeesAStateThatLastedNoTime(t *testing.T) {
	f := newFixture(t)
	done, failed := f.waiter(agentstate.Done), f.waiter(agentstate.Error)
	require.NoError(t, f.Start(1, shell(`printf '\033]7501;state=done\a\033]7501;state=working\a'; exit 3`)))
	status, err := f.Await(t.Context(), done, nil)
	require.NoError(t, err)
	assert.Equal(t, agentstate.Done, status.State)
	_, err = f.Await(t.Context(), failed, nil)
	assert.ErrorIs(t, err, ErrEnded, "an exit is not a report")
}

func TestSearchFindsTextThatScrolledAwayOrWasDrawnInPieces(t *testing.T) {
	for pattern, output := range map[string]string{
		`(?m)^found it$`: `seq 300; printf 'found \033[1mit\033[m\n'; seq 5000; clear`,
		`left right`:     `printf '\033[5;6Hright\033[5;1Hleft'`,
	} {
		f := newFixture(t)
		require.NoError(t, f.Start(1, shell("read go; "+output)))
		w := f.waiter()
		finish := f.search(regexp.MustCompile(pattern), w)
		require.NoError(t, f.Type([]byte("\r")))
		<-f.exits
		finish()
		assert.Len(t, w.met, 1, pattern)
	}
}

func TestOnlyTheUsersKeyMarksAResultSeen(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Start(1, shell("exec cat")))
	state := func() agentstate.State {
		var p wire.Pane
		f.Describe(&p)
		return p.Agent.State
	}
	f.Print([]byte("\x1b]7501;state=done\a"))
	require.NoError(t, f.Type([]byte("x")))
	f.noteInput([]byte("\x1b[I"), pressed)
	assert.Equal(t, agentstate.Done, state())
	f.noteInput([]byte("x"), pressed)
	assert.Equal(t, agentstate.Idle, state())
}

func TestAnAnswerWaitsUntilANewDialogOfClaudeCodeTakesKeys(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Start(1, shell("read -r answer")))
	f.Print([]byte("\x1b]7501;state=blocked:app=other\a"))
	assert.Zero(t, f.screen.Agent().TakesKeysAt())

	asked := time.Now()
	f.Print([]byte("\x1b]7501;state=blocked:kind=permission:app=claude-code\a"))
	require.NoError(t, f.Type([]byte("\r")))
	<-f.exits
	assert.GreaterOrEqual(t, time.Since(asked), time.Second)
}

func TestTextIsTheLastLines(t *testing.T) {
	f := newFixture(t)
	f.Resize(5, 4)
	f.Print([]byte("one\r\ntwo  \r\nwrapped\r\nlast\r\n"))
	assert.Equal(t, "wrapped\nlast\n", string(f.Text(0, false)))
	assert.Equal(t, "two\nwrapped\nlast\n", string(f.Text(3, false)))
}
