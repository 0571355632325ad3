package daemon

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/authz"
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

func TestAMachineIsToldOnceThatItReplacesAnothersPolicy(t *testing.T) {
	r := startRig(t, "exec cat")
	warningsOf := func(machine string, change func(*authz.Policy)) []string {
		r.rules = wire.Rules{Setter: machine, Policy: authz.DefaultPolicy()}
		change(&r.rules.Policy)
		return r.connect(machine).welcome.Warnings
	}
	strict := func(p *authz.Policy) { p.MaxPanes, p.WhenDetached = 4, authz.DetachedDeny }
	unset := func(*authz.Policy) {}
	assert.Empty(t, warningsOf("laptop", unset), "it is the same policy")
	assert.Empty(t, warningsOf("laptop", strict), "it is the same machine")
	assert.Equal(t, []string{"this machine's [policy] replaces that of your other machine, which differs in max_panes, when_detached"}, warningsOf("desktop", unset))
	assert.Empty(t, warningsOf("desktop", unset))
	assert.Empty(t, warningsOf("laptop", func(p *authz.Policy) { p.Sandbox = []string{"bwrap"} }))
}
