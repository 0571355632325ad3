package listing

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestWanted(t *testing.T) {
	panes := []wire.Pane{
		{ID: 0, Agent: agentstate.Status{State: agentstate.Blocked, Relayed: true}},
		{ID: 1, Agent: agentstate.Status{State: agentstate.Blocked, Prompt: &agentstate.Prompt{Pane: 0}}},
		{ID: 2, Agent: agentstate.Status{State: agentstate.Blocked, Kind: agentstate.Question}},
		{ID: 3, Agent: agentstate.Status{State: agentstate.Done}},
		{ID: 4},
	}
	assert.EqualValues(t, 0, answeredIn(panes, 1), "a teammate's dialog is in the lead")
	assert.EqualValues(t, 2, Wanted(panes, 0))
	assert.EqualValues(t, 0, Wanted(panes, 2))
	assert.EqualValues(t, 1, Wanted(panes[1:], 4), "no lead shows it")
	assert.EqualValues(t, 3, Wanted(panes[3:], 4))
	assert.Equal(t, relay.NoSurface, Wanted(panes[4:], 0))
}
