package screen

import (
	"bytes"
	"slices"

	"tethermux/internal/shared/vt"
)

const (
	// maxString is the longest OSC or DCS that changes the screen.
	maxString = 2 * vt.MaxText
	// maxSignal is the longest clipboard write that tmux takes.
	maxSignal = 1 << 20
)

// signalStarts begin the notifications and clipboard writes.
var signalStarts = [...]string{"\x1b]9;", "\x1b]52;", "\x1b]99;", "\x1b]777;"}

// KeepSignals has the screen gather what a painting cannot bring back: bells, notifications and clipboard writes.
func (s *Screen) KeepSignals() {
	s.keepsSignals = true
	s.parser.MaxString = maxSignal
}

// TakeSignals returns those that have ended since the last call, as the program wrote them. Bells in a row count once.
func (s *Screen) TakeSignals() []byte {
	signals := s.signals
	s.signals = nil
	return signals
}

func (s *Screen) keepBell() {
	if s.keepsSignals && !s.events.Bell {
		s.signals = append(s.signals, '\a')
	}
}

// controlString acts on the OSC or DCS that the parser has just read.
func (s *Screen) controlString(kind vt.Kind) {
	p := &s.parser
	// A passthrough has the sequence inside it.
	holds := func(start string) bool { return bytes.Contains(p.Raw(), []byte(start)) }
	if s.keepsSignals && slices.ContainsFunc(signalStarts[:], holds) {
		s.signals = append(s.signals, p.Raw()...)
	}
	switch {
	case len(p.Data()) > maxString && !bytes.HasPrefix(p.Raw(), []byte("\x1b]52;")):
	case kind == vt.OSC:
		s.osc(p.Data(), p.Terminator())
	default:
		s.dcs(p.Data())
	}
}
