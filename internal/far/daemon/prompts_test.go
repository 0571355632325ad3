package daemon

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/far/agents"
	"tethermux/internal/shared/agentstate"
)

func TestPromptsAndTheirEndsBecomeEntries(t *testing.T) {
	var ps prompts
	now := time.Now()
	var status agentstate.Status
	report := func(state agentstate.State, message string) (lines []string) {
		if state != status.State || message != status.Message {
			status = agentstate.Status{State: state, Kind: agentstate.Permission, Message: message, Change: status.Change + 1}
		}
		for _, e := range ps.changed(agents.Change{Pane: 1, Status: status, Answered: agents.Answered{Caller: "host", Decision: "no"}}, now) {
			lines = append(lines, strings.TrimSpace(fmt.Sprint(e.What, " ", e.Detail, " ", e.AnsweredBy, " ", e.Decision)))
		}
		return lines
	}
	assert.Empty(t, report(agentstate.Working, ""))
	assert.Equal(t, []string{"prompt (permission) a"}, report(agentstate.Blocked, "a"))
	assert.Empty(t, report(agentstate.Blocked, "a"))
	assert.Equal(t, []string{"answered now blocked host no", "prompt (permission) b"}, report(agentstate.Blocked, "b"))
	assert.Equal(t, []string{"answered now working host no"}, report(agentstate.Working, ""))

	for range 100 {
		report(agentstate.Blocked, "c")
		report(agentstate.Idle, "")
	}
	now = now.Add(time.Second)
	assert.Equal(t, []string{"prompt (after 92 that came too fast to record) (permission) d"}, report(agentstate.Blocked, "d"))
}
