package agents

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/far/conversation"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
)

// unseen is a terminal in which a look finds nothing, so that the test says what was seen.
type unseen struct{ Terminal }

func (unseen) Groups() (own, foreground int) { return 0, 0 }

func addClaude(s *Set, id relay.SurfaceID, name string) *Pane {
	p := s.Add(id, unseen{})
	p.name = name
	p.sight.profile, p.sight.ownerIs = &agent.Claude, &agent.Claude
	p.sight.claude.process = &conversation.Process{Name: name}
	if name == "" {
		p.sight.claude.team.Name = "crew"
	} else {
		p.sight.claude.process.Team = "crew"
	}
	return p
}

// after lets time pass, has a look find what see sets, and returns the pane's status.
func (p *Pane) after(delay time.Duration, see func(*sight)) agentstate.Status {
	time.Sleep(delay)
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	p.sight.at, p.sight.dialogAt = time.Now(), time.Now()
	see(&p.sight)
	p.updateLocked()
	return p.status
}

func (p *Pane) says(state agentstate.State, message string, tasks ...string) {
	report := agentstate.Report{State: state, Message: message, App: agent.Claude.App, Tasks: tasks}
	if state == agentstate.Blocked {
		report.Kind = agentstate.Permission
	}
	p.Printed([]agentstate.Report{report}, screen.Events{})
}

func nothingNew(*sight) {}

func turnEnds(said string) func(*sight) {
	return func(s *sight) { s.claude.turn = conversation.Turn{At: time.Now(), Ending: agent.Finished, Said: said} }
}

func TestALeadIsDoneOnlyOnceItsTeamIsAtRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSet(func(Change) {}, nil)
		lead, ann := addClaude(s, 0, ""), addClaude(s, 1, "ann")
		defer lead.Closed()
		defer ann.Closed()
		lead.says(agentstate.Working, "", "t1", "b1")
		ann.says(agentstate.Working, "")
		assert.Equal(t, agentstate.Working, lead.after(time.Minute, turnEnds("Started.")).State)

		ann.says(agentstate.Idle, "")
		assert.Equal(t, agentstate.Working, lead.after(time.Second, nothingNew).State, "the lead is about to be woken")
		assert.Equal(t, agentstate.Working, lead.after(time.Minute, func(s *sight) { s.claude.team.MailFor = []string{"ann"} }).State)
		lead.after(0, func(s *sight) { s.claude.team.MailFor = nil })
		assert.Equal(t, agentstate.Working, lead.after(time.Second, turnEnds("All through.")).State)
		done := lead.after(agent.TeamMail, nothingNew)
		assert.Equal(t, "done All through.", string(done.State)+" "+done.Message)
		assert.Equal(t, done, lead.after(time.Minute, nothingNew), "it is told once")

		lead.says(agentstate.Working, "", "t1", "a1")
		assert.Equal(t, agentstate.Working, lead.after(time.Minute, nothingNew).State, "a subagent is work")
	})
}

func TestAQueuedTeammatesPromptHasItsCommandAndKeepsItsID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSet(func(Change) {}, nil)
		lead, ann, bob := addClaude(s, 0, ""), addClaude(s, 1, "ann"), addClaude(s, 2, "bob")
		for _, p := range []*Pane{lead, ann, bob} {
			defer p.Closed()
		}
		shows := func(asker, command string) func(*sight) {
			return func(s *sight) {
				s.dialog = agent.Dialog{Whole: true, Kind: agentstate.Permission, Tool: "Bash", Input: command, Asker: asker, Options: []agent.Option{{Label: "Yes"}}}
			}
		}
		ann.says(agentstate.Blocked, "approve Bash: Run the unit tests")
		bob.says(agentstate.Blocked, "approve Bash: Run the unit tests")
		lead.says(agentstate.Blocked, "permission prompt", "t1", "t2")
		bob.after(0, func(s *sight) {
			s.claude.turn.Waiting = []agent.Block{{Name: "Bash", Input: []byte(`{"command":"rm -rf data"}`)}}
		})
		assert.True(t, lead.after(time.Second, shows("ann", "make")).Relayed)
		assert.Equal(t, "approve Bash: make", ann.Status().Message)
		queued := bob.Status()
		assert.Equal(t, &agentstate.Prompt{ID: queued.Prompt.ID, Tool: "Bash", Input: "rm -rf data", Choices: []string{}}, queued.Prompt)

		ann.says(agentstate.Working, "")
		lead.after(time.Second, shows("bob", "rm -rf data"))
		assert.Equal(t, []string{queued.Prompt.ID, "Yes"}, []string{bob.Status().Prompt.ID, bob.Status().Prompt.Choices[0]})
		assert.Equal(t, queued.Change, bob.Status().Change, "it is no news")

		lead.after(time.Second, shows("bob", "rm -rf /"))
		assert.NotEqual(t, queued.Prompt.ID, bob.Status().Prompt.ID, "a yes to the one command must not allow the other")
	})
}

func TestAKillForMemoryOutweighsAReportedResult(t *testing.T) {
	p := addClaude(NewSet(func(Change) {}, nil), 1, "ann")
	p.says(agentstate.Error, "API Error: 500")
	p.Exited(137, true)
	assert.Equal(t, agentstate.Error, p.Status().State)
	assert.Equal(t, "killed for memory", p.Status().Message)
}
