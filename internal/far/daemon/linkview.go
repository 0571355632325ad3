package daemon

import (
	"sync/atomic"
	"time"

	"tethermux/internal/far/pane"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// linkView is a view that is shown at the other end of a link.
type linkView struct {
	view     *pane.View
	conn     *wire.Conn
	stream   uint32
	terminal *pane.Terminal
	keyboard *pane.Keyboard
	size     wire.Size
	// consumed counts the input for which no credit has gone back yet.
	consumed atomic.Int64

	// The scheduler's lock guards the rest. If the view is queued, that is with this priority.
	scheduler *scheduler
	queued    bool
	priority  pane.Priority
	echoLeft  int
}

// Output implements pane.Sink.
func (v *linkView) Output(data []byte, reached screen.Mark) {
	if v.scheduler.typing() {
		v.conn.SendNumber(wire.KindOutput, v.stream, uint64(reached), data)
	} else {
		v.conn.SendNumberSoon(wire.KindOutput, v.stream, uint64(reached), data)
	}
}

// Restart implements pane.Sink.
func (v *linkView) Restart() { v.conn.Send(wire.Frame{Kind: wire.KindRestart, Stream: v.stream}) }

// Admit implements pane.Sink.
func (v *linkView) Admit(priority pane.Priority, waiting int) bool {
	return v.scheduler.admit(v, priority, waiting)
}

// Piece implements pane.Sink.
func (v *linkView) Piece() int { return v.scheduler.piece() }

// LikelyFast implements pane.Sink.
func (v *linkView) LikelyFast() bool { return v.scheduler.likelyFast() }

// Moved implements pane.Sink.
func (v *linkView) Moved() time.Time { return v.conn.Load().Moved }

// Backlogged implements pane.Sink.
func (v *linkView) Backlogged() { v.scheduler.askSight() }

// taken returns input credit in large steps, so that a keystroke costs no extra frame.
func (v *linkView) taken(n int) {
	consumed := v.consumed.Add(int64(n))
	if consumed >= wire.InputWindow/4 {
		v.conn.SendNumber(wire.KindCredit, v.stream, uint64(v.consumed.Swap(0)), nil)
	}
}

// linkViews are the views of one link. They are not safe for concurrent use.
type linkViews struct {
	conn      *wire.Conn
	scheduler *scheduler
	byStream  map[uint32]*linkView
	lead      *linkView
	// waiting views are attached once the lead's is painted.
	waiting []*linkView
}

// open starts a view of t. If that is nil, the pane's closing is on its way to the proxy.
func (vs *linkViews) open(stream uint32, t *pane.Terminal, open wire.Open) {
	vs.close(stream)
	if t == nil {
		return
	}
	v := &linkView{conn: vs.conn, scheduler: vs.scheduler, stream: stream, terminal: t, size: open.Size}
	v.view = pane.NewView(v, open)
	var lost bool
	v.keyboard, lost = t.Keyboard(open.Input)
	if lost {
		vs.conn.Send(wire.Frame{Kind: wire.KindInputLost, Stream: stream})
	}
	vs.byStream[stream] = v
	vs.scheduler.noteOpened()
	if open.Lead || open.Surface == relay.Lead {
		vs.lead = v
	} else if vs.paintingLead() {
		t.Fit(v.view, v.size)
		vs.waiting = append(vs.waiting, v)
		return
	}
	t.Attach(v.view, v.size)
}

// paintingLead reports whether other paintings would only take the link from the one that the user looks at.
func (vs *linkViews) paintingLead() bool {
	return vs.lead != nil && vs.lead.terminal.Painting(vs.lead.view)
}

func (vs *linkViews) attachWaiting() {
	if len(vs.waiting) == 0 || vs.paintingLead() {
		return
	}
	for _, v := range vs.waiting {
		if vs.byStream[v.stream] == v {
			v.terminal.Attach(v.view, v.size)
		}
	}
	vs.waiting = nil
}

func (vs *linkViews) close(stream uint32) {
	v := vs.byStream[stream]
	if v == nil {
		return
	}
	v.terminal.Detach(v.view)
	delete(vs.byStream, stream)
	if v == vs.lead {
		vs.lead = nil
	}
}

func (vs *linkViews) closeAll() {
	for _, v := range vs.byStream {
		v.terminal.Detach(v.view)
	}
	clear(vs.byStream)
}

// setSight takes near's answer to the question of what is in view.
func (vs *linkViews) setSight(sight wire.Sight) {
	vs.scheduler.sightAnswered()
	told := map[uint32]pane.Priority{sight.Focused: pane.Focused}
	for _, stream := range sight.Hidden {
		told[stream] = pane.Hidden
	}
	for stream, v := range vs.byStream {
		v.terminal.SetSight(v.view, told[stream]) // any other is pane.Seen
	}
}

// handle takes a frame for a view that is open.
func (vs *linkViews) handle(f wire.Frame) (err error) {
	switch v := vs.byStream[f.Stream]; {
	case v == nil:
	case f.Kind == wire.KindInput:
		vs.scheduler.noteKey(v)
		v.terminal.NoteInput(v.view)
		v.keyboard.Press(f.Payload, v.taken)
	case f.Kind == wire.KindCredit:
		var n uint64
		n, _, err = f.Number()
		v.terminal.Grant(v.view, int(min(n, wire.Overdraft)))
	case f.Kind == wire.KindResize:
		v.size, err = wire.Parse[wire.Size](f)
		v.terminal.Fit(v.view, v.size)
	case f.Kind == wire.KindShut:
		vs.close(f.Stream)
	}
	return err
}
