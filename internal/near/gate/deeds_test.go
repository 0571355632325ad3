package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/wire"
)

func TestADeedCannotPassForAnotherRecord(t *testing.T) {
	d := newFixture(t).holding(0, 1)
	for i, what := range []wire.What{"ran", "deny", wire.Closed, wire.Ended, "unread"} {
		e := happened(uint64(i+1), what, 1)
		e.Deed = &wire.Deed{Agent: "ann", By: "the user"}
		d.feed(e)
	}
	d.logged("1 ran %1", "2 unknown %1", "3 unknown %1", "4 unknown %1", "5 unread %1 !")
	assert.Empty(t, d.log.records(t)[0].ApprovedBy)
	assert.True(t, d.ledger.Holds(1))
	assert.Nil(t, d.ended)
}
