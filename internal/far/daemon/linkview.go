package daemon

import (
	"sync/atomic"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// linkView is a view whose viewer is at the other end of a link.
type linkView struct {
	view
	conn     *wire.Conn
	stream   uint32
	terminal *terminal
	size     wire.Size
	// consumed counts the input for which no credit has gone back yet.
	consumed atomic.Int64
}

func (v *linkView) output(data []byte, reached screen.Mark) {
	v.conn.SendNumber(wire.KindOutput, v.stream, uint64(reached), data)
}

func (v *linkView) restart() { v.conn.Send(wire.Frame{Kind: wire.KindRestart, Stream: v.stream}) }

// taken returns input credit in large steps, so that a keystroke costs no extra frame.
func (v *linkView) taken(n int) {
	if v.consumed.Add(int64(n)) >= wire.InputWindow/4 {
		v.conn.SendNumber(wire.KindCredit, v.stream, uint64(v.consumed.Swap(0)), nil)
	}
}

func (l *link) open(stream uint32, open wire.Open) {
	l.shut(stream)
	t := l.daemon.terminal(open.Surface)
	if t == nil {
		return // its closing is on the way to the proxy
	}
	v := &linkView{conn: l.conn, stream: stream, terminal: t}
	v.view = view{sink: v, lead: open.Lead, credit: open.Credit, mark: open.Since}
	l.views[stream], v.size = v, open.Size
	if open.Lead || open.Surface == relay.Lead {
		l.lead = v
	} else if l.paintingLead() {
		t.fitViewer(v.size)
		l.held = append(l.held, v)
		return
	}
	t.attach(&v.view, v.size)
}

// paintingLead reports whether other paintings would only take the link from the one that the user looks at.
func (l *link) paintingLead() bool {
	return l.lead != nil && l.lead.terminal.painting(&l.lead.view)
}

// release starts the paintings that waited for the lead's.
func (l *link) release() {
	if len(l.held) == 0 || l.paintingLead() {
		return
	}
	for _, v := range l.held {
		if l.views[v.stream] == v {
			v.terminal.attach(&v.view, v.size)
		}
	}
	l.held = nil
}

func (l *link) shut(stream uint32) {
	if v := l.views[stream]; v != nil {
		v.terminal.detach(&v.view)
		if delete(l.views, stream); v == l.lead {
			l.lead = nil
		}
	}
}

func (l *link) handleView(f wire.Frame) error {
	v := l.views[f.Stream]
	switch {
	case f.Kind == wire.KindOpen:
		open, err := wire.Parse[wire.Open](f)
		if err == nil {
			l.open(f.Stream, open)
		}
		return err
	case v == nil:
	case f.Kind == wire.KindInput:
		v.terminal.press(f.Payload, v.taken)
	case f.Kind == wire.KindCredit:
		n, _, err := f.Number()
		v.terminal.grant(&v.view, int(min(n, wire.Overdraft)))
		return err
	case f.Kind == wire.KindResize:
		var err error
		v.size, err = wire.Parse[wire.Size](f)
		v.terminal.fitViewer(v.size)
		return err
	case f.Kind == wire.KindShut:
		l.shut(f.Stream)
	}
	return nil
}
