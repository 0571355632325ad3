package upward

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/agentstate"
)

func TestOnlyChangesAndKnownValuesAreReported(t *testing.T) {
	first := Records{}
	first.Add("", "lead", agentstate.Status{State: agentstate.Blocked, Kind: "x\a:id=y", Message: "ok?"})
	first.Add("1", "a", agentstate.Status{State: agentstate.Working})
	first.Add("2", "b", agentstate.Status{State: "\x1b]52"})
	const working = "\x1b]7501;state=working:app=tethermux:title=YQ==:id=1\x1b\\"
	assert.Equal(t, "\x1b]7501;state=blocked:app=tethermux:title=bGVhZA==:msg=b2s/\x1b\\"+working, first.Since(nil))
	assert.Empty(t, first.Since(first))
	assert.Equal(t, "\x1b]7501;state=clear:id=1\x1b\\", Records{"": first[""]}.Since(first))
	assert.Equal(t, ClearAll+working, Records{"1": first["1"]}.Since(first))
}
