// Package view shows panes at the other end of a link.
package view

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/far/pane"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// A view sends a quarter of the link's window at a time, within these bounds.
	minPiece = 4 << 10
	maxPiece = 16 << 10
	// echoAllowance is the output that counts as an echo after a key, and so passes all other panes.
	echoAllowance = 2 << 10
	// nearbyTrip is the longest round trip of a local network.
	nearbyTrip = 30 * time.Millisecond
)

// view is the pane.Sink of one wire.ViewPane call. The terminal's lock guards its sending.
type view struct {
	set      *Set
	pane     relay.SurfaceID
	stream   *link.Stream
	terminal *pane.Terminal
	shown    *pane.View
	keyboard *pane.Keyboard
	echoLeft atomic.Int64
	// overhead is the credit that has gone to anything but the pane's own bytes, which are all that shown counts.
	overhead atomic.Int64
}

// messages spares each chunk of output an allocation.
var messages = sync.Pool{New: func() any { return new([]byte) }}

// Output implements pane.Sink.
func (v *view) Output(data []byte, reached screen.Place) {
	message := messages.Get().(*[]byte)
	defer messages.Put(message)
	*message = wire.AppendOutput((*message)[:0], reached, data)
	v.overhead.Add(int64(link.Message{Payload: *message}.Cost() - len(data)))
	v.stream.Post(*message)
}

func (v *view) tell(event wire.ViewEvent) {
	v.overhead.Add(int64(link.Message{Payload: []byte{0}}.Cost()))
	link.Post(v.stream, event)
}

// Restart implements pane.Sink.
func (v *view) Restart() { v.tell(wire.PaintingStarts) }

// Painted implements pane.Sink.
func (v *view) Painted() { v.tell(wire.PaintingEnds) }

// Closing implements pane.Sink. The last output must not be overtaken by the news that the pane has closed.
func (v *view) Closing() { v.stream.SetClass(link.Control) }

// Admit implements pane.Sink. A view has one chunk at a time waiting for the link.
func (v *view) Admit(priority pane.Priority, waiting int) bool {
	class := link.Visible
	switch {
	case waiting > 0 && int64(waiting) <= v.echoLeft.Load():
		v.echoLeft.Add(int64(-waiting))
		class = link.Control
	case priority == pane.Focused:
		class = link.Focused
	case priority == pane.History:
		class = link.History
	case priority == pane.Hidden:
		class = link.Hidden
	}
	return v.stream.SetClass(class)
}

// Piece implements pane.Sink.
func (v *view) Piece() int {
	load := v.set.conn.Load()
	if load.Fast {
		return 0
	}
	return min(max(load.Window/4, minPiece), maxPiece)
}

// LikelyFast implements pane.Sink.
func (v *view) LikelyFast() bool {
	load := v.set.conn.Load()
	return !load.Slow && load.RTT > 0 && load.RTT < nearbyTrip
}

// Moved implements pane.Sink.
func (v *view) Moved() time.Time { return v.set.conn.Load().Moved }

// Backlogged implements pane.Sink.
func (v *view) Backlogged() { syncutil.TrySend(v.set.backlogged, struct{}{}) }

// take takes near's keys and sizes.
func (v *view) take(m link.Message) error {
	if m.IsEvent {
		size, err := link.Decode[wire.Size](m.Payload)
		v.shown.Fit(size)
		v.stream.Release(m.Cost())
		return err
	}
	v.set.conn.Hurry()
	v.echoLeft.Store(echoAllowance)
	v.shown.NoteInput()
	v.keyboard.Press(m.Payload, v.stream.Release)
	v.stream.Release(m.Cost() - len(m.Payload))
	return nil
}

// follow passes on credit and room until the pane closes, or ctx or the call ends.
func (v *view) follow(ctx context.Context) error {
	var passed int64
	for {
		select {
		case <-v.stream.Room():
			credit := int64(v.stream.Granted()) - v.overhead.Load()
			v.shown.Grant(int(credit - passed))
			passed = credit
		case <-v.terminal.Done():
			return v.stream.Drain()
		case <-v.stream.Context().Done():
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
