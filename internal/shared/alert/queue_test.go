package alert

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/redact"
	"tethermux/relay"
)

var usual = []agentstate.State{agentstate.Blocked, agentstate.Done, agentstate.Error}

// team feeds a queue, and collects what it gives.
type team struct {
	*Queue
	changes uint64
	taken   chan Alert
}

func withTeam(t *testing.T, script func(*team)) (alerts []string) {
	synctest.Test(t, func(t *testing.T) {
		team := &team{Queue: NewQueue(), taken: make(chan Alert, 1000)}
		go func() {
			for a, ok := team.Next(t.Context()); ok; a, ok = team.Next(t.Context()) {
				team.taken <- a
			}
		}()
		script(team)
		time.Sleep(time.Minute)
		for len(team.taken) > 0 {
			a := <-team.taken
			alerts = append(alerts, fmt.Sprint(a.Pane, " ", a.Status.Message))
		}
	})
	return alerts
}

func (t *team) report(pane relay.SurfaceID, state agentstate.State, message string) {
	t.changes++
	status := agentstate.Status{State: state, Message: message, Change: t.changes, Exited: message == "exited"}
	if state == agentstate.Blocked {
		status.Kind = agentstate.Permission
	}
	t.Observe(Alert{Pane: pane, Status: status}, usual)
	t.Observe(Alert{Pane: pane, Status: status}, usual) // as after a reconnect
	synctest.Wait()
}

func TestOnePromptIsOneAlert(t *testing.T) {
	assert.Equal(t, []string{"%1 approve ls"}, withTeam(t, func(team *team) {
		team.report(1, agentstate.Blocked, "approve ls")
		team.Observe(Alert{Status: agentstate.Status{State: agentstate.Blocked, Change: 1, Relayed: true}}, usual)
	}))
}

func TestAPromptThatIsGrantedAtOnceWakesNobody(t *testing.T) {
	assert.Empty(t, withTeam(t, func(team *team) {
		team.report(1, agentstate.Blocked, "approve ls")
		time.Sleep(200 * time.Millisecond)
		team.report(1, agentstate.Working, "")
	}))
}

func TestAUserWhoIsTypingIsToldOnlyOfAPromptThatTheyLeave(t *testing.T) {
	assert.Equal(t, []string{"%2 left"}, withTeam(t, func(team *team) {
		until := time.Now().Add(5 * time.Second)
		for pane, status := range []agentstate.Status{
			{State: agentstate.Done, Change: 1}, {State: agentstate.Blocked, Change: 1}, {State: agentstate.Blocked, Change: 1, Message: "left"},
		} {
			team.Observe(Alert{Pane: relay.SurfaceID(pane), Status: status, AttendedUntil: until}, usual)
		}
		time.Sleep(4 * time.Second)
		team.report(1, agentstate.Working, "")
	}))
}

func TestAFloodEndsWithItsLastResult(t *testing.T) {
	assert.Equal(t, []string{"%1 0", "%1 1", "%1 2", "%1 3", "%1 4", "%1 5", "%1 499", "%2 quiet"}, withTeam(t, func(team *team) {
		for i := range 500 {
			team.report(1, agentstate.Working, "")
			team.report(1, agentstate.Error, fmt.Sprint(i))
		}
		team.report(2, agentstate.Done, "quiet")
	}))
}

func TestPanesThatEnd(t *testing.T) {
	assert.Equal(t, []string{"%1 exited"}, withTeam(t, func(team *team) {
		team.report(0, agentstate.Blocked, "permission prompt")
		team.report(1, agentstate.Error, "exited")
		team.report(2, agentstate.Done, "exited")
		for pane := range relay.SurfaceID(3) {
			team.Forget(pane)
		}
	}))
}

func TestRetryRepeatsOnlyWhatIsStillSo(t *testing.T) {
	assert.Equal(t, []string{"%2 waits"}, withTeam(t, func(team *team) {
		team.report(1, agentstate.Blocked, "answered")
		team.report(2, agentstate.Blocked, "waits")
		time.Sleep(time.Second)
		team.report(1, agentstate.Working, "")
		first, second := <-team.taken, <-team.taken
		team.Retry(first)
		team.Retry(second)
	}))
}

func TestEventIsOneLineWithEveryKey(t *testing.T) {
	a := Alert{Pane: 2, Status: agentstate.Status{State: agentstate.Done, Message: "a && b"}}
	assert.Equal(t, `{"workspace":"w","host":"box","surface_id":"%2","name":"","state":"done","kind":"","message":"a && b","text":"w: %2 is done: a && b"}`+"\n",
		string(a.Event("w", "box", nil).JSON()))
}

func TestEveryTextOfAnEventIsRedacted(t *testing.T) {
	redactor, err := redact.New(redact.Rules{Patterns: []string{`corp-\d`}})
	assert.NoError(t, err)
	a := Alert{Name: "GH_TOKEN=corp make", Status: agentstate.Status{Message: "deploy corp-3"}}
	assert.NotContains(t, string(a.Event("corp-1", "corp-2", redactor).JSON()), "corp")
}

func TestAPromptsEventSaysHowToAnswerOnTheHost(t *testing.T) {
	a := Alert{HostProgram: "/home/o'k/$(x)", Status: agentstate.Status{
		State: agentstate.Blocked, Kind: agentstate.Permission, Message: "approve Bash: cd a\nmake", Prompt: &agentstate.Prompt{ID: "kqmx3"},
	}}
	e := a.Event("w", "box", nil)
	assert.Equal(t, []string{"w: lead needs permission: approve Bash: cd a make", "kqmx3", `'/home/o'\''k/$(x)' answer w kqmx3`}, []string{e.Text, e.Prompt, e.Answer})
}
