package screen

import (
	"slices"

	"tethermux/internal/shared/vt"
)

// privateSwitch is a private mode that is simply on or off.
type privateSwitch struct {
	number int
	on     *bool
}

func (m *Modes) switches() [16]privateSwitch {
	return [...]privateSwitch{
		{25, &m.CursorVisible}, {2026, &m.Synchronized}, {1, &m.CursorKeys}, {5, &m.ReverseVideo},
		{7, &m.Wrap}, {12, &m.CursorBlink}, {1000, &m.MouseStandard}, {1002, &m.MouseButton},
		{1003, &m.MouseAll}, {1004, &m.Focus}, {1005, &m.MouseUTF8}, {1006, &m.MouseSGR},
		{1007, &m.AltScroll}, {1016, &m.MousePixels}, {2004, &m.BracketedPaste}, {2031, &m.SchemeReports},
	}
}

// find returns the switch with that number, or nil.
func (m *Modes) find(number int) *bool {
	for _, mode := range m.switches() {
		if mode.number == number {
			return mode.on
		}
	}
	return nil
}

// extendedCSI takes the control sequences that have a private or an intermediate byte.
func (s *Screen) extendedCSI(q *vt.Sequence) {
	if q.HasColons() {
		return
	}
	switch first := q.Param(0, 0); [3]byte{q.Private, q.Intermediate, q.Final} {
	case [3]byte{'?', 0, 'h'}, [3]byte{'?', 0, 'l'}:
		for i := range q.Len() {
			s.setPrivateMode(q.Param(i, 0), q.Final == 'h')
		}
	case [3]byte{0, ' ', 'q'}:
		if first <= 6 {
			s.modes.CursorShape = first
		}
	case [3]byte{'>', 0, 'm'}:
		if first == 4 && q.Param(1, 0) <= 2 {
			s.modes.ModifyOtherKeys = q.Param(1, 0)
		}
	case [3]byte{'>', 0, 'n'}:
		if first == 4 && q.Param(1, 0) <= 2 {
			s.modes.ModifyOtherKeys = 0
		}
	case [3]byte{'>', 0, 'u'}:
		s.keyStack().push(first)
	case [3]byte{'<', 0, 'u'}:
		s.keyStack().pop(q.Count(0))
	case [3]byte{'=', 0, 'u'}:
		s.keyStack().set(first, q.Count(1))
	default:
		s.query(q)
	}
}

func (s *Screen) setPrivateMode(number int, on bool) {
	m := &s.modes
	switch number {
	case 3: // 80 or 132 columns: the width stays, but the screen is cleared
		s.x = 0
		s.moveToRow(0)
		s.clearScreen()
	case 6:
		s.origin = on
		s.x = 0
		s.moveToRow(0)
	case 47, 1047, 1049:
		if on {
			s.enterAlternate(number == 1049)
		} else {
			s.leaveAlternate(number == 1049)
		}
	case 1048:
		if on {
			s.saved = s.cursor
		} else {
			s.restoreCursor()
		}
	case 1000, 1002, 1003:
		m.MouseStandard, m.MouseButton, m.MouseAll = false, false, false
	}
	if mode := m.find(number); mode != nil {
		*mode = on
	}
}

// keyStack is the state of kitty's keyboard protocol.
type keyStack struct {
	flags   int
	beneath []int
}

const (
	keyFlags    = 0b11111
	maxKeyStack = 8 // as in kitty, which also forgets the oldest
)

func (s *Screen) keyStack() *keyStack {
	if s.main != nil {
		return &s.keys[1]
	}
	return &s.keys[0]
}

func (k *keyStack) push(flags int) {
	if len(k.beneath) == maxKeyStack {
		k.beneath = slices.Delete(k.beneath, 0, 1)
	}
	k.flags, k.beneath = flags&keyFlags, append(k.beneath, k.flags)
}

func (k *keyStack) pop(n int) {
	if left := len(k.beneath) - n; left >= 0 {
		k.flags = k.beneath[left]
		k.beneath = k.beneath[:left]
	} else {
		*k = keyStack{}
	}
}

func (k *keyStack) set(flags, how int) {
	flags &= keyFlags
	switch how {
	case 1:
		k.flags = flags
	case 2:
		k.flags |= flags
	case 3:
		k.flags &^= flags
	}
}
