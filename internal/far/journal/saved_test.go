package journal

import (
	"testing"
	"time"

	"tethermux/internal/far/saved"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/keepertest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePinnedEntriesAreRestored(t *testing.T) {
	want := []wire.Entry{{
		Number: 12, What: wire.Asked, Made: time.Unix(1e9, 1), Time: time.Unix(1e9, 2).UTC(), RequestID: "r3", Method: relay.MethodSplit,
		Caller: 4, Surface: 5, Argv: []string{"splitw"}, Next: 6, Supersedes: 7, Denial: &relay.Error{Code: relay.CodeUnavailable, Message: "no"},
		Receipt: "receipt", Line: []byte("{\xff}"), Status: new(8), Detail: "detail", Outside: true,
		Deed:       &wire.Deed{Agent: "agent", Subagent: "subagent", Session: "session", Tool: "Bash", Input: "ls", By: "rule"},
		AnsweredBy: "user", Decision: "allow", Policy: "policy",
	}, {Number: 13, What: wire.Closed}}
	testrig.Filled(t, want)
	open := func(keeper saved.Keeper) *Journal {
		store, err := saved.Open(keeper, "gate", 0)
		require.NoError(t, err)
		return &Journal{Store: store}
	}
	today := keepertest.Stores{}
	j := open(today)
	j.last, j.acknowledged, j.stored, j.storedBytes = 13, 9, 11, 500
	j.keepLocked(want[0])
	j.keepLocked(want[1])
	j.Commit()

	for _, keeper := range today.AndPinned(t, "entries-1.json") {
		j := open(keeper)
		asked, err := j.Restore()
		require.NoError(t, err)
		assert.Equal(t, want, j.memory)
		assert.Equal(t, want[:1], asked)
		assert.Equal(t, []uint64{13, 9, 11, 500}, []uint64{j.last, j.acknowledged, j.stored, uint64(j.storedBytes)})
	}
}
