package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

var errOverdrawn = fmt.Errorf("%w: more output came than was asked for", link.ErrProtocol)

// stream is a view's end of the link. The view's lock guards it.
type stream struct {
	// call is nil while no pane is watched.
	call   *link.Stream
	window window
	// network is the call's connection.
	network interface{ Load() link.Load }
	// keys has the input for one pane that may not have arrived, and terminal is its wire.InputStart.Terminal.
	keys     *link.Outbox
	terminal uint64
	// inDoubt is set if the last call ended with keys that should have been confirmed by then.
	inDoubt bool
}

func (s *stream) isOpen() bool { return s.call != nil }

// load is zero while no pane is watched.
func (s *stream) load() link.Load {
	if !s.isOpen() {
		return link.Load{}
	}
	return s.network.Load()
}

// send needs an open stream.
func (s *stream) send(input []byte) {
	for chunk := range slices.Chunk(input, link.MaxChunk) {
		s.keys.Post(chunk)
	}
}

func (s *stream) resize(size wire.Size) {
	if s.isOpen() {
		link.Post(s.call, size)
	}
}

// grant gives credit for the n bytes that the terminal has taken.
func (s *stream) grant(n, unwritten int) {
	if !s.isOpen() {
		return
	}
	if credit := s.window.took(n, unwritten, time.Now(), s.load().RTT); credit > 0 {
		s.call.Grant(credit)
	}
}

func (s *stream) close() {
	if !s.isOpen() {
		return
	}
	s.keys.Detach()
	_, oldest := s.keys.Offset()
	ended := context.Cause(s.call.Context())
	s.inDoubt = !oldest.IsZero() && (errors.Is(ended, link.Lost) || ended == nil && time.Since(oldest) > 2*wire.Heartbeat)
	s.call.Close()
	s.call = nil
}

// Request is a view that has been asked for. It must be given to Watch, or closed.
type Request struct {
	*link.Stream
	open wire.Open
}

// Request asks the host for a view of a pane. first is as in wire.Open. The view must not be watching one.
func (v *View) Request(conn *link.Conn, id relay.SurfaceID, first bool) Request {
	v.mu.Lock()
	defer v.mu.Unlock()
	open := wire.Open{Surface: id, Size: v.terminal.Size(), Since: v.reached[id], Credit: minCredit(conn.Load().RTT), Lead: v.options.Lead, First: first}
	open.Input = v.startInputLocked(id)
	credit := open.Credit
	if open.Lead {
		credit += wire.Overdraft
	}
	return Request{wire.ViewPane.Start(conn, open, credit).Stream, open}
}

// startInputLocked gives up the input that cannot be sent to this pane, and says where the rest starts.
func (v *View) startInputLocked(id relay.SurfaceID) (start wire.InputStart) {
	s := &v.stream
	if id != v.pane || s.keys == nil {
		if s.inDoubt {
			go v.options.KeysLost(false)
		}
		*s = stream{keys: &link.Outbox{}, terminal: rand.Uint64()}
	}
	if _, oldest := s.keys.Offset(); s.inDoubt && v.terminal.HasKeyboard() && time.Since(oldest) > wire.ResumeTimeout {
		start.Skipped = true // The daemon knows whether they had arrived.
		s.keys.Discard()
	}
	s.inDoubt = false
	start.Terminal = s.terminal
	start.Offset, _ = s.keys.Offset()
	return start
}

// Watch starts to show a view, and sends again the keys that may not have arrived. The daemon skips those that it has had.
func (v *View) Watch(r Request) {
	v.mu.Lock()
	v.startLocked(r.open.Surface, r.open.Size.Rows)
	v.reached[r.open.Surface] = r.open.Since
	s := &v.stream
	s.call, s.network = r.Stream, r.Conn()
	s.window = newWindow(time.Now(), s.load().RTT)
	s.window.credit = r.open.Credit
	_ = s.keys.Attach(s.call, r.open.Input.Offset) // That offset is the outbox's own.
	if size := v.terminal.Size(); size != r.open.Size {
		s.resize(size)
	}
	v.mu.Unlock()
	r.Push(func(m link.Message) error { return v.take(r.Stream, m) })
}

// AfterEnd calls f, on a goroutine of its own, once the host has ended the view or none is watched.
func (v *View) AfterEnd(f func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.stream.isOpen() {
		context.AfterFunc(v.stream.call.Context(), f)
	} else {
		go f()
	}
}

// InputInDoubt reports whether keys that were sent may not have arrived. It is for a view that has been released.
func (v *View) InputInDoubt() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.stream.inDoubt
}

func (v *View) take(from *link.Stream, m link.Message) error {
	defer v.reportPanic()
	v.mu.Lock()
	defer v.mu.Unlock()
	if from != v.stream.call {
		return nil
	}
	v.stream.window.credit -= m.Cost()
	if !m.IsEvent {
		reached, data, err := wire.SplitOutput(m.Payload)
		if err != nil {
			return err
		}
		return v.showLocked(data, reached)
	}
	event, err := link.Decode[wire.ViewEvent](m.Payload)
	switch event {
	case wire.PaintingStarts:
		v.opening = cmp.Or(v.opening, screen.Clear)
	case wire.PaintingEnds:
		v.painting = false
		v.drawFlashLocked()
	case wire.InputLost:
		go v.options.KeysLost(true)
	}
	v.stream.grant(0, v.out.unwritten)
	return err
}
