package daemon

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/pane"
	"tethermux/internal/shared/wire"
)

// fullLink returns the scheduler of a link that has its window in flight.
func fullLink() *scheduler {
	s := newLink(quiet{}).views.scheduler
	s.start(wire.Flow{})
	s.conn.Send(wire.Frame{Kind: wire.KindOutput, Payload: make([]byte, wire.MaxChunk)})
	return s
}

func TestWaitingViewsGoInOrderOfPriority(t *testing.T) {
	s := fullLink()
	for _, priority := range []pane.Priority{pane.Hidden, pane.History, pane.Seen, pane.Focused} {
		require.False(t, s.admit(&linkView{}, priority, 100))
	}
	require.Nil(t, s.nextTurn())

	require.NoError(t, s.conn.Receipt(wire.Frame{Payload: []byte{0, 0, 0, 1, 0, 0, 0, 0}}))
	assert.False(t, s.admit(&linkView{}, pane.Hidden, 100), "it would pass those that wait")
	var order []pane.Priority
	for v := s.nextTurn(); v != nil; v = s.nextTurn() {
		order = append(order, v.priority)
	}
	assert.Equal(t, []pane.Priority{pane.Focused, pane.Seen, pane.History, pane.Hidden, pane.Hidden}, order)
}

func TestAnEchoPassesAFullLinkButAFloodDoesNot(t *testing.T) {
	s := fullLink()
	v := &linkView{}
	s.noteKey(v)
	assert.True(t, s.admit(v, pane.Focused, 100))
	assert.False(t, s.admit(v, pane.Focused, minPiece))
}

func TestAReleasedProxysViewsNeverWait(t *testing.T) {
	s := newLink(quiet{}).views.scheduler
	s.conn.Send(wire.Frame{Kind: wire.KindOutput, Payload: make([]byte, wire.MaxChunk)})
	assert.True(t, s.admit(&linkView{}, pane.Seen, wire.MaxChunk))
	assert.Zero(t, s.piece())
}
