package bridge

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Link is the connection that a seat's view runs on.
type Link struct {
	Conn *wire.Conn
	rtt  atomic.Int64
}

// RTT is the shortest round trip seen so far.
func (l *Link) RTT() time.Duration { return time.Duration(l.rtt.Load()) }

// Measured notes one round trip.
func (l *Link) Measured(rtt time.Duration) {
	if known := l.RTT(); rtt > 0 && (known == 0 || rtt < known) {
		l.rtt.Store(int64(rtt))
	}
}

// Options say how a seat behaves. The functions are called with no lock held, and must not wait for the seat.
type Options struct {
	// Lead is set for the proxy's own terminal.
	Lead      bool
	Clipboard bool
	// Prefix is the control byte that starts a command. Command reports whether it knew the key after it.
	Prefix  byte
	Command func(key rune) bool
	// Dropped is called for keys pressed while there is no link, and Lost when the terminal has gone.
	Dropped, Lost func()
	Traits        func(screen.Traits)
}

// Seat shows one surface at a time on a terminal. Only Leave waits for the terminal.
type Seat struct {
	terminal *Terminal
	options  Options
	// keys belongs to the terminal's reader.
	keys keyboard

	mu      sync.Mutex
	changed sync.Cond
	filter  *filter.Filter
	// link is nil while there is no view.
	link    *Link
	stream  uint32
	surface relay.SurfaceID
	// marks says how much of each surface's history the terminal has.
	marks  map[relay.SurfaceID]screen.Mark
	window window
	// opening is written before a view's first output.
	opening  string
	inFlight int
	bannered bool
	// away is set while the terminal is not the seat's to use.
	away bool
	// asked is when the terminal was asked for its traits, until it has answered.
	asked time.Time

	queue, spare []byte
	unwritten    int
	writing      bool
	broken       bool
}

// NewSeat returns a seat that leaves the terminal alone until Sit.
func NewSeat(terminal *Terminal, options Options) *Seat {
	s := &Seat{
		terminal: terminal, options: options, surface: relay.NoSurface, away: true,
		marks: map[relay.SurfaceID]screen.Mark{}, keys: keyboard{prefix: options.Prefix},
	}
	s.changed.L, s.filter = &s.mu, s.newFilter()
	return s
}

func (s *Seat) newFilter() *filter.Filter {
	return filter.New(filter.Options{Clipboard: s.options.Clipboard})
}

// Terminal returns the seat's terminal.
func (s *Seat) Terminal() *Terminal { return s.terminal }

// Sit takes the terminal over.
func (s *Seat) Sit() {
	s.mu.Lock()
	s.away = false
	s.mu.Unlock()
	s.terminal.Take(s.read, s.options.Lost)
}

// Request returns what to ask the host for, to view a surface.
func (s *Seat) Request(link *Link, id relay.SurfaceID) wire.Open {
	s.mu.Lock()
	defer s.mu.Unlock()
	return wire.Open{Surface: id, Size: s.terminal.Size(), Since: s.marks[id], Credit: floor(link.RTT()), Lead: s.options.Lead}
}

// Watch starts to show the view that was opened with a request.
func (s *Seat) Watch(link *Link, stream uint32, request wire.Open) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, seen := s.marks[request.Surface]; !seen && s.opening == "" && s.options.Lead {
		// What the terminal shows is the user's, or another pane's last words: it goes to the scrollback.
		s.opening = "\r" + strings.Repeat("\n", max(request.Size.Rows-1, 0))
	}
	s.opening += screen.Clear
	s.marks[request.Surface] = request.Since
	s.link, s.stream, s.surface, s.inFlight = link, stream, request.Surface, 0
	s.window = newWindow(time.Now(), link.RTT())
	s.window.credit = request.Credit
	s.changed.Broadcast()
	if size := s.terminal.Size(); size != request.Size {
		link.Conn.Send(wire.Message(wire.KindResize, stream, size))
	}
}

// Unwatch ends the view. The terminal keeps what it shows.
func (s *Seat) Unwatch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != nil {
		s.link.Conn.Send(wire.Frame{Kind: wire.KindShut, Stream: s.stream})
	}
	s.link = nil
	s.changed.Broadcast()
}

// Forget drops what is kept for a surface that has closed.
func (s *Seat) Forget(id relay.SurfaceID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.marks, id)
}

// Resized tells the host the terminal's size.
func (s *Seat) Resized() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != nil {
		s.link.Conn.Send(wire.Message(wire.KindResize, s.stream, s.terminal.Size()))
	}
}

// Handle takes a frame of the view.
func (s *Seat) Handle(f wire.Frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil || f.Stream != s.stream {
		return nil
	}
	if f.Kind == wire.KindRestart {
		if s.opening == "" {
			s.opening = screen.Clear
		}
		return nil
	}
	n, data, err := f.Number()
	switch {
	case err != nil:
		return err
	case f.Kind == wire.KindCredit:
		s.inFlight -= int(min(n, uint64(s.inFlight)))
		s.changed.Broadcast()
		return nil
	}
	if s.window.credit -= len(data); s.window.credit < -s.overdraft() || s.unwritten > maxUnwritten {
		return fmt.Errorf("%w: more output came than was asked for", wire.ErrProtocol)
	}
	had := len(s.queue)
	if s.opening != "" {
		s.filter.Reset()
		if undo := s.filter.Cleanup(); s.terminal.HasScreen() {
			s.queue = append(append(s.queue, undo...), s.opening...)
		}
		s.opening, s.bannered = "", false
	}
	s.marks[s.surface] = screen.Mark(n)
	s.queue = s.filter.Append(s.queue, data)
	s.push(len(s.queue) - had)
	return nil
}

func (s *Seat) overdraft() int {
	if s.options.Lead {
		return wire.Overdraft + wire.MaxChunk
	}
	return wire.MaxChunk
}
