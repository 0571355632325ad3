//go:build unported

package proxy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestOnlyTheStartOfALongTextIsKept(t *testing.T) {
	r := newRig(t)
	h := r.start()
	h.welcome(welcomeWith(span(0, 32)...))
	before, _ := memory()
	long := strings.Repeat("x", maxUpdate/8)
	for _, id := range span(0, 32) {
		h.send(wire.Message(wire.KindUpdate, 0, wire.Update{
			Panes:   []wire.Pane{{ID: id, Window: wire.WindowID(id), Title: long, Command: long, Direction: relay.Direction(long), BorderStyle: "bold," + long}},
			Windows: []wire.Window{{ID: wire.WindowID(id), Name: long, Session: long}},
		}))
	}
	r.scene(func(s *viewer.Scene) bool { return len(s.Windows) == 32 })
	after, _ := memory()
	assert.Less(t, after-before, int64(4<<20))
	r.stop()
}

func TestAStatusThatInflatesIsNotDecoded(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	taken := make(chan bool)
	go func() {
		taken <- r.proxy.refreshPanes(timeout) == nil
	}()
	status := raw(wire.KindStatus, `{"panes":[`+strings.Repeat("{},", maxUpdate/4)+`{}]}`)
	status.Stream = h.next(wire.KindStatus).Stream
	h.send(status)
	assert.False(t, receive(t, "the status", taken))
	r.stop()
}
