//go:build unported

package daemon

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/wire"
)

func TestAnAlertIsRepeatedUnlessNearWasHeardWellAfterIt(t *testing.T) {
	for name, c := range map[string]struct {
		heardAfter, silence time.Duration
		repeats             int
	}{
		"near's last word crossed it": {300 * time.Millisecond, wire.DeadAfter, 1},
		"near had it":                 {5 * time.Second, wire.DeadAfter, 0},
		"near detached":               {300 * time.Millisecond, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := &agents{queue: alert.NewQueue(), rules: alert.Rules{On: []agentstate.State{agentstate.Error}}}
			a.changed(wire.Pane{ID: 1, Agent: agentstate.Status{State: agentstate.Error, Change: 1}})
			next, _ := a.queue.Next(t.Context())
			a.give(next)
			time.Sleep(c.heardAfter + c.silence)
			a.linkLost(c.silence)
			assert.Len(t, a.queue.Drain(), c.repeats, name)
		})
	}
}
