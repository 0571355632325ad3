package bridge

import (
	"fmt"
	"sync/atomic"
	"time"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

var errOverdrawn = fmt.Errorf("%w: more output came than was asked for", wire.ErrProtocol)

// Link is the connection that a view runs on.
type Link struct {
	Conn *wire.Conn
	// Resumes is set if the daemon lists wire.FeatureResume.
	Resumes bool

	rtt       atomic.Int64
	lastTrips [2]atomic.Int64
	confirmed atomic.Pointer[time.Time]
	lost      atomic.Bool
}

// RTT is the shortest round trip seen so far.
func (l *Link) RTT() time.Duration { return time.Duration(l.rtt.Load()) }

// Measured notes one round trip.
func (l *Link) Measured(rtt time.Duration) {
	l.lastTrips[1].Store(l.lastTrips[0].Load())
	l.lastTrips[0].Store(int64(rtt))
	if known := l.RTT(); rtt > 0 && (known == 0 || rtt < known) {
		l.rtt.Store(int64(rtt))
	}
}

// stream is a view's end of the link. The view's lock guards it.
type stream struct {
	// link is nil while no pane is watched.
	link   *Link
	id     uint32
	window window
	// inFlight counts the input that the host has not credited.
	inFlight int
	input    inputLog
}

func (s *stream) isOpen() bool { return s.link != nil }

// isFull reports whether input has to wait for credit.
func (s *stream) isFull() bool { return s.isOpen() && s.inFlight >= wire.InputWindow }

// recentRTT is the shorter of the last two round trips, so that one late answer does not make a link slow.
// It is zero until there are two.
func (s *stream) recentRTT() time.Duration {
	if !s.isOpen() {
		return 0
	}
	return time.Duration(min(s.link.lastTrips[0].Load(), s.link.lastTrips[1].Load()))
}

// send needs an open stream.
func (s *stream) send(input []byte) {
	s.inFlight += len(input)
	s.link.Conn.Send(wire.Frame{Kind: wire.KindInput, Stream: s.id, Payload: input})
	s.input.add(input, s.link)
}

func (s *stream) resize(size wire.Size) {
	if s.isOpen() {
		s.link.Conn.Send(wire.Message(wire.KindResize, s.id, size))
	}
}

// grant gives credit for the n bytes that the terminal has taken.
func (s *stream) grant(n, unwritten int) {
	if !s.isOpen() {
		return
	}
	credit := s.window.took(n, unwritten, time.Now(), s.link.RTT())
	if credit > 0 {
		s.link.Conn.SendNumber(wire.KindCredit, s.id, uint64(credit), nil)
	}
}

func (s *stream) close() {
	if s.isOpen() {
		s.link.Conn.Send(wire.Frame{Kind: wire.KindShut, Stream: s.id})
	}
	s.link = nil
}

// Request returns what to ask the host for, to view a pane. Watch must follow.
func (v *View) Request(link *Link, id relay.SurfaceID) wire.Open {
	v.mu.Lock()
	defer v.mu.Unlock()
	request := wire.Open{Surface: id, Size: v.terminal.Size(), Since: v.marks[id], Credit: minCredit(link.RTT()), Lead: v.options.Lead}
	request.Input = v.startInputLocked(link, id)
	return request
}

// Watch opens a stream with a request, and starts to show it. The host opens wire.FirstView by itself.
func (v *View) Watch(link *Link, id uint32, request wire.Open) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.startLocked(request.Surface, request.Size.Rows)
	v.marks[request.Surface] = request.Since
	v.stream = stream{link: link, id: id, window: newWindow(time.Now(), link.RTT()), input: v.stream.input}
	v.stream.window.credit = request.Credit
	if id != wire.FirstView {
		link.Conn.Send(wire.Message(wire.KindOpen, id, request))
	}
	v.stream.resend()
	if size := v.terminal.Size(); size != request.Size {
		v.stream.resize(size)
	}
}

// Handle takes a frame of the view.
func (v *View) Handle(f wire.Frame) error {
	defer v.reportPanic()
	v.mu.Lock()
	defer v.mu.Unlock()
	s := &v.stream
	switch {
	case !s.isOpen() || f.Stream != s.id:
		return nil
	case f.Kind == wire.KindInputLost:
		go v.options.KeysLost(true)
		return nil
	case f.Kind == wire.KindRestart:
		v.restartLocked()
		return nil
	}
	n, data, err := f.Number()
	switch {
	case err != nil:
		return err
	case f.Kind == wire.KindCredit:
		s.inFlight -= int(min(n, uint64(s.inFlight)))
		v.changed.Broadcast()
		return nil
	}
	overdraft := wire.MaxChunk
	if v.options.Lead {
		overdraft += wire.Overdraft
	}
	s.window.credit -= len(data)
	if s.window.credit < -overdraft {
		return errOverdrawn
	}
	return v.showLocked(data, screen.Mark(n))
}
