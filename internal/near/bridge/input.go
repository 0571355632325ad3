package bridge

import (
	"time"

	"tethermux/internal/shared/wire"
)

const (
	// traitsQuery asks for the colours and the kitty key protocol. Every terminal answers its last part.
	traitsQuery = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\\x1b]12;?\x1b\\\x1b[?u\x1b[c"
	answerWait  = 200 * time.Millisecond
)

// Probe asks the terminal for its traits, which go to Options.Traits when they come.
func (s *Seat) Probe() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal.HasKeyboard() && s.terminal.HasScreen() {
		s.asked = time.Now()
		s.say(traitsQuery)
	}
}

// read takes what the terminal sends.
func (s *Seat) read(data []byte) {
	if !s.terminal.HasKeyboard() {
		s.forward(data)
		return
	}
	s.mu.Lock()
	s.keys.probing = !s.asked.IsZero()
	s.mu.Unlock()
	s.keys.scan(data, s)
}

// forward sends input to the pane. Keys are dropped while there is no view; a pipe waits for one.
func (s *Seat) forward(data []byte) {
	s.mu.Lock()
	for !s.away && (s.link == nil && !s.terminal.HasKeyboard() || s.link != nil && s.inFlight >= wire.InputWindow) {
		s.changed.Wait()
	}
	link := s.link
	if link != nil {
		s.inFlight += len(data)
		link.Conn.Send(wire.Frame{Kind: wire.KindInput, Stream: s.stream, Payload: data})
	}
	s.mu.Unlock()
	if link == nil {
		s.options.Dropped()
	}
}

func (s *Seat) command(key rune) bool { return s.options.Command(key) }

func (s *Seat) answered() {
	s.mu.Lock()
	s.asked = time.Time{}
	s.changed.Broadcast()
	s.mu.Unlock()
	s.options.Traits(s.keys.traits)
}
