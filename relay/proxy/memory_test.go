package proxy

import (
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestOnlyTheStartOfALongTextIsKept(t *testing.T) {
	r := newRig(t)
	h := r.start()
	h.welcome(welcomeWith(span(0, 32)...))
	before, _ := memory()
	long := strings.Repeat("x", wire.Attach.Limit/8)
	for _, id := range span(0, 32) {
		h.update(wire.Update{
			Panes:   []wire.Pane{{ID: id, Window: wire.WindowID(id), Title: long, Command: long, Direction: relay.Direction(long), BorderStyle: "bold," + long}},
			Windows: []wire.Window{{ID: wire.WindowID(id), Name: long, Session: long}},
		})
	}
	r.scene(func(s *viewer.Scene) bool { return len(s.Windows) == 32 })
	after, _ := memory()
	assert.Less(t, after-before, int64(4<<20))
	r.stop()
}

func TestAStatusThatInflatesIsNotDecoded(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	h.awaitView()
	inflating := rawEvent(`{"panes":[` + strings.Repeat("{},", wire.Describe.Limit/4) + `{}]}`)
	h.conn.Handle(link.Method[link.Empty, rawEvent](wire.Describe).Handle(func(*link.Stream, link.Empty) (rawEvent, error) { return inflating, nil }))
	_, err := r.proxy.connector.session.Load().describe(t.Context())
	require.ErrorIs(t, err, link.ErrProtocol)
	r.dropsTheLink()
}

func TestALostLinkIsNotKeptUntilItsReceiptsAreDue(t *testing.T) {
	r := newRig(t)
	h := r.start()
	h.welcome(welcomeWith(0), journal()...)
	h.acknowledged()
	lost := weak.Make(r.proxy.connector.session.Load().conn)
	h.hangUp()
	h = r.answer()
	h.welcome(welcomeWith(0), journal()...)
	h.acknowledged()
	assert.Eventually(t, func() bool {
		runtime.GC()
		return lost.Value() == nil
	}, 2*wire.DeadAfter, wire.AckDelay)
}
