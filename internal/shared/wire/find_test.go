package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/agentstate"
	"tethermux/relay"
)

func TestFind(t *testing.T) {
	status := Status{
		Name:   "w",
		Panes:  []Pane{{ID: 0, Name: "boss"}, {ID: 2, Name: "a"}, {ID: 3, Name: "twin"}, {ID: 4, Name: "twin"}, {ID: 5, Name: "lead"}, {ID: 8, Name: "%2"}, {ID: 9}},
		Closed: []Pane{{ID: 1, Name: "a"}, {ID: 6, Name: "old"}, {ID: 7, Name: "old"}},
	}
	for word, want := range map[string]relay.SurfaceID{"lead": 0, "boss": 0, "%2": 2, "2": 2, "a": 2, "%1": 1, "old": 7} {
		got, err := status.Find(word)
		assert.NoError(t, err, word)
		assert.Equal(t, want, got.ID, word)
		assert.Equal(t, want == 1 || want == 7, got.Dead, word)
	}
	for word, want := range map[string]string{"twin": "%3 and %4", "%10": "w has no pane %10", "A": "no pane A", "": "no pane"} {
		_, err := status.Find(word)
		assert.ErrorContains(t, err, want)
	}
}

func TestWanted(t *testing.T) {
	prompt := func(message string) agentstate.Status {
		return agentstate.Status{State: agentstate.Blocked, Kind: agentstate.Permission, Message: message}
	}
	panes := []Pane{
		{ID: 0, Agent: prompt("permission prompt")},
		{ID: 1, Agent: prompt("approve Bash: ls")},
		{ID: 2, Agent: agentstate.Status{State: agentstate.Blocked, Kind: agentstate.Question}},
		{ID: 3, Agent: agentstate.Status{State: agentstate.Done}},
		{ID: 4},
	}
	assert.EqualValues(t, 0, AnsweredIn(panes, 1), "a teammate's dialog is in the lead")
	assert.EqualValues(t, 2, Wanted(panes, 0))
	assert.EqualValues(t, 0, Wanted(panes, 2))
	assert.EqualValues(t, 1, Wanted(panes[1:], 4), "no lead shows it")
	assert.EqualValues(t, 3, Wanted(panes[3:], 4))
	assert.Equal(t, relay.NoSurface, Wanted(panes[4:], 0))
}
