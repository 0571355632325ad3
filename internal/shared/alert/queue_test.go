package alert

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/agentstate"
	"tethermux/relay"
)

// team feeds a queue, and collects what it gives as time passes.
type team struct {
	queue   Queue
	now     time.Time
	changes uint64
	alerts  []string
}

func (t *team) report(pane relay.SurfaceID, state agentstate.State, message string) {
	t.changes++
	status := agentstate.Status{State: state, Message: message, Change: t.changes}
	if state == agentstate.Blocked {
		status.Kind = agentstate.Permission
	}
	t.queue.Observe(t.now, pane, status, state != agentstate.Working)
	t.pass(0)
}

func (t *team) pass(d time.Duration) {
	for end := t.now.Add(d); ; {
		due, next := t.queue.Take(t.now)
		for _, a := range due {
			t.alerts = append(t.alerts, fmt.Sprint(a.Pane, " ", a.Status.Message))
		}
		if next == 0 || t.now.Add(next).After(end) {
			t.now = end
			return
		}
		t.now = t.now.Add(next)
	}
}

func newTeam() *team { return &team{now: time.Unix(1000, 0)} }

func TestOnePromptIsOneAlert(t *testing.T) {
	teammateFirst := newTeam()
	teammateFirst.report(1, agentstate.Blocked, "approve ls")
	teammateFirst.pass(time.Second)
	teammateFirst.report(0, agentstate.Blocked, "permission prompt")
	teammateFirst.report(2, agentstate.Blocked, "approve rm")
	teammateFirst.pass(time.Minute)
	assert.Equal(t, []string{"%1 approve ls", "%2 approve rm"}, teammateFirst.alerts)

	leadFirst := newTeam()
	leadFirst.report(0, agentstate.Blocked, "permission prompt")
	leadFirst.pass(time.Second)
	leadFirst.report(1, agentstate.Blocked, "approve ls")
	leadFirst.report(0, agentstate.Blocked, "approve my own")
	leadFirst.pass(time.Minute)
	assert.Equal(t, []string{"%1 approve ls", "%0 approve my own"}, leadFirst.alerts)

	silentTeammate := newTeam()
	silentTeammate.report(0, agentstate.Blocked, "permission prompt")
	silentTeammate.pass(time.Minute)
	assert.Equal(t, []string{"%0 permission prompt"}, silentTeammate.alerts)
}

func TestAFloodEndsWithItsLastPrompt(t *testing.T) {
	team := newTeam()
	for i := range 500 {
		team.report(1, agentstate.Working, "")
		team.report(1, agentstate.Blocked, fmt.Sprint(i))
	}
	team.report(2, agentstate.Done, "quiet")
	assert.Len(t, team.alerts, burst)
	team.pass(time.Minute)
	assert.Equal(t, []string{"%1 499", "%2 quiet"}, team.alerts[burst:])
}

func TestAClosedPaneAsksNothing(t *testing.T) {
	team := newTeam()
	team.report(0, agentstate.Blocked, "permission prompt")
	team.queue.Observe(team.now, 1, agentstate.Status{State: agentstate.Error, Message: "exited", Change: 1, Exited: true}, true)
	team.queue.Close(0)
	team.queue.Close(1)
	team.pass(time.Minute)
	assert.Equal(t, []string{"%1 exited"}, team.alerts)
}

func TestEventIsOneLineWithEveryKey(t *testing.T) {
	assert.Equal(t,
		`{"workspace":"w","host":"box","surface_id":"%2","name":"","state":"done","kind":"","message":"a && b"}`+"\n",
		string(Event{Workspace: "w", Host: "box", Pane: 2, State: agentstate.Done, Message: "a && b"}.JSON()))
}
