package daemon

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/agentstate"
)

func TestPromptsAndTheirEndsBecomeEntries(t *testing.T) {
	var ps prompts
	now := time.Now()
	report := func(state agentstate.State, message string) (lines []string) {
		for _, e := range ps.changed(1, agentstate.Status{State: state, Kind: agentstate.Permission, Message: message}, now) {
			lines = append(lines, string(e.What)+" "+e.Detail)
		}
		return lines
	}
	assert.Empty(t, report(agentstate.Working, ""))
	assert.Equal(t, []string{"prompt (permission) a"}, report(agentstate.Blocked, "a"))
	assert.Empty(t, report(agentstate.Blocked, "a"))
	assert.Equal(t, []string{"answered now blocked", "prompt (permission) b"}, report(agentstate.Blocked, "b"))
	assert.Equal(t, []string{"answered now working"}, report(agentstate.Working, ""))

	for range 100 {
		report(agentstate.Blocked, "c")
		report(agentstate.Idle, "")
	}
	now = now.Add(time.Second)
	assert.Equal(t, []string{"prompt (after 92 that came too fast to record) (permission) d"}, report(agentstate.Blocked, "d"))
}
