package admit

import (
	"testing"

	"tethermux/internal/far/saved"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/keepertest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePinnedLedgerIsRestored(t *testing.T) {
	started := wire.Entry{What: wire.Started, RequestID: "r2", Method: relay.MethodRespawn, Caller: 1, Surface: 3}
	want := map[relay.SurfaceID]*grantedPane{
		3: {created: 7, quarantined: true, starting: map[relay.Run]wire.Entry{2: started}},
		4: {created: 8, retired: 9, last: wire.HeldPane{Surface: 4, Maker: 3, Run: 5}, opened: true},
	}
	held := wire.HeldPane{Surface: 3, Maker: 1, Run: 2}
	// The journal's sample has a whole entry, and a holding gets its quarantine from its pane.
	testrig.Filled(t, want, "wire.Entry", "wire.HeldPane.Quarantined")
	open := func(keeper saved.Keeper) *Admitter {
		store, err := saved.Open(keeper, "gate", 0)
		require.NoError(t, err)
		a := New(Options{Store: store})
		t.Cleanup(a.journal.Close)
		return a
	}
	today := keepertest.Stores{}
	a := open(today)
	a.panes, a.retiring, a.nextID = want, []relay.SurfaceID{4}, 6
	a.ledger.Hold(held)
	a.requests.Store(10)
	a.saveLocked()

	for _, keeper := range today.AndPinned(t, "ledger-1.json") {
		a := open(keeper)
		require.NoError(t, a.Restore())
		assert.Equal(t, want, a.panes)
		assert.Equal(t, []relay.SurfaceID{4}, a.retiring)
		assert.EqualValues(t, 6, a.nextID)
		assert.EqualValues(t, 10, a.requests.Load())
		got, _ := a.ledger.HeldPane(3)
		assert.Equal(t, held, got)
		assert.False(t, a.ledger.Holds(4))
	}
}
