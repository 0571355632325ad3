package gate

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
)

func TestAnActThatWasRefusedDoesNotStandAsAllowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		stall := make(chan struct{})
		r.queue.add(0, func() { <-stall })
		require.ErrorIs(t, r.RecordUser(audit.Record{Event: audit.Decision, Decision: audit.Allow}), errBehind)
		close(stall)
		require.NoError(t, r.Close())
		assert.Empty(t, r.log.summary(t), "its turn came too late")

		r = newRig(t)
		stall = make(chan struct{})
		require.ErrorIs(t, r.recordAct(func() (audit.Record, error) {
			<-stall
			return audit.Record{Event: audit.Decision, Decision: audit.Allow}, nil
		}), errBehind)
		close(stall)
		require.NoError(t, r.Close())
		assert.Equal(t, []string{"allow", "failed"}, r.log.summary(t), "it was being written")
	})
}
