package proxy

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/near/config"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/wire"
)

func TestOnePromptGivesOneNotification(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newDuplicateFilter(func() *config.Settings { return new(config.Default()) })
		r.setShowsText(true)
		assert.True(t, r.mayNotify(1), "a program with no state has no alerts")
		r.described(wire.Pane{ID: 1, Agent: agentstate.Status{State: agentstate.Working}})
		asks := alert.Event{Pane: 1, State: agentstate.Blocked}
		assert.Equal(t, []bool{false, true}, []bool{r.mayNotify(1), r.mayAlert(asks)}, "the user is away")

		r.typed(1)
		time.Sleep(6 * time.Second)
		assert.Equal(t, []bool{true, false, true}, []bool{r.mayNotify(1), r.mayAlert(asks), r.mayAlert(asks)}, "the program is first, and another prompt follows")
		r.typed(1)
		assert.Equal(t, []bool{true, false}, []bool{r.mayAlert(asks), r.mayNotify(1)}, "the alert is first")
	})
}
