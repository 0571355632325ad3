package daemon

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
)

func TestOnlyItsOwnMachineEndsAHostCommandBySayingNothing(t *testing.T) {
	phone := alert.Rules{HostCommand: []string{"phone"}}
	earlier := wire.Rules{Machine: "laptop", Notify: phone, Redact: redact.Rules{Patterns: []string{"secret"}}}
	rules, kept := keepAlerts(earlier, wire.Rules{Machine: "desktop"})
	assert.True(t, kept)
	assert.Equal(t, earlier, rules)

	for _, next := range []wire.Rules{
		{Machine: "laptop"},
		{Machine: "desktop", EndAlerts: true},
		{Machine: "desktop", Notify: alert.Rules{HostCommand: []string{"pager"}}},
	} {
		rules, kept := keepAlerts(earlier, next)
		assert.False(t, kept)
		assert.Equal(t, next, rules)
	}
}
