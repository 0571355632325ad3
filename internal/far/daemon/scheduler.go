package daemon

import (
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/pane"
	"tethermux/internal/shared/wire"
)

const (
	// A view sends a quarter of the link's window in one turn, within these bounds.
	minPiece = 4 << 10
	maxPiece = 16 << 10
	// echoAllowance is the output that may pass the queue after a key.
	echoAllowance = 2 << 10
	// typingPause is how long after a key the link's queue is kept empty of what can wait.
	typingPause = 2 * time.Second
	// openingPause is how long what can wait does so after a view has opened, as more screens may follow.
	openingPause = 250 * time.Millisecond
	// sightInterval is the least time between two questions of what is in view.
	sightInterval = 500 * time.Millisecond
)

// scheduler shares a link among its views. Nothing can overtake what has been sent, so views wait
// here while the link has its window in flight, and then go in order of priority.
type scheduler struct {
	conn *wire.Conn
	// serving is held while turns are given out. It is taken before a terminal's lock, and mu after.
	serving sync.Mutex

	mu sync.Mutex
	// started is set if the proxy has sent wire.KindFlow. Until then no view waits.
	started bool
	nearby  bool // see wire.Flow
	// waiting has a queue for each priority from pane.Seen on.
	waiting [pane.Hidden + 1][]*linkView
	// turn is the view that may send once, and last the one that did.
	turn, last    *linkView
	typed, opened time.Time
	sightAsked    time.Time
	sightAwaited  bool
	afterOpening  *time.Timer
}

func (s *scheduler) start(flow wire.Flow) {
	s.conn.StartFlow(flow)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = true
	s.nearby = flow.Nearby
}

// admit reports whether v, which has so many bytes waiting, may send once now. If not, it will be resumed.
func (s *scheduler) admit(v *linkView, priority pane.Priority, waiting int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := max(priority, pane.Seen)
	occupied := func(views []*linkView) bool { return len(views) > 0 }
	switch {
	case s.turn == v:
		s.turn = nil
	case waiting > 0 && waiting <= v.echoLeft:
		v.echoLeft -= waiting
	case s.turn == nil && !slices.ContainsFunc(s.waiting[:queue+1], occupied) && s.hasRoomLocked(queue):
	case v.queued && v.priority == priority:
		return false
	default:
		s.enqueueLocked(v, priority)
		return false
	}
	s.last = v
	return true
}

// enqueueLocked lets the focused view have every other turn, so that it starves no other in sight.
func (s *scheduler) enqueueLocked(v *linkView, priority pane.Priority) {
	s.removeLocked(v)
	queue := &s.waiting[max(priority, pane.Seen)]
	at := len(*queue)
	if priority == pane.Focused {
		at = 0
		if s.last == v {
			at = min(len(*queue), 1)
		}
	}
	*queue = slices.Insert(*queue, at, v)
	v.queued = true
	v.priority = priority
}

func (s *scheduler) removeLocked(v *linkView) {
	if v.queued {
		queue := &s.waiting[max(v.priority, pane.Seen)]
		*queue = slices.DeleteFunc(*queue, func(other *linkView) bool { return other == v })
	}
	v.queued = false
}

// hasRoomLocked keeps some room for the views in sight.
func (s *scheduler) hasRoomLocked(queue pane.Priority) bool {
	switch load := s.conn.Load(); {
	case queue == pane.Seen:
		return load.InFlight < load.Window*5/4
	case load.Fast:
		return load.InFlight < load.Window
	case time.Since(s.opened) < openingPause:
		return false
	case time.Since(s.typed) < typingPause:
		return load.InFlight < load.Window/2
	default: // the window grows only if it is filled
		return load.InFlight < load.Window
	}
}

// serve gives turns while the link has room.
func (s *scheduler) serve() {
	s.serving.Lock()
	defer s.serving.Unlock()
	for v := s.nextTurn(); v != nil; v = s.nextTurn() {
		v.terminal.Resume(v.view)
	}
}

func (s *scheduler) nextTurn() *linkView {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = nil
	for queue, views := range s.waiting {
		if len(views) > 0 && s.hasRoomLocked(pane.Priority(queue)) {
			s.turn = views[0]
			s.removeLocked(s.turn)
			break
		}
	}
	return s.turn
}

// piece is zero while the link is not the limit.
func (s *scheduler) piece() int {
	load := s.conn.Load()
	if load.Fast {
		return 0
	}
	return min(max(load.Window/4, minPiece), maxPiece)
}

func (s *scheduler) likelyFast() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nearby && !s.conn.Load().Slow
}

func (s *scheduler) noteKey(v *linkView) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.typed = time.Now()
	v.echoLeft = echoAllowance
}

func (s *scheduler) typing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.typed) < typingPause
}

func (s *scheduler) noteOpened() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started {
		return
	}
	s.opened = time.Now()
	if s.afterOpening == nil {
		s.afterOpening = time.AfterFunc(openingPause, s.serve)
	}
	s.afterOpening.Reset(openingPause)
}

// askSight asks near what is in view. Only a backlog calls for that, so an idle workspace asks nothing.
func (s *scheduler) askSight() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started || s.sightAwaited || time.Since(s.sightAsked) < sightInterval {
		return
	}
	s.sightAsked = time.Now()
	s.sightAwaited = true
	s.conn.Send(wire.Frame{Kind: wire.KindSight})
}

func (s *scheduler) sightAnswered() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sightAwaited = false
}
