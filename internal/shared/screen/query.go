package screen

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"tethermux/internal/shared/vt"
)

// maxReplies bounds the answers that wait for TakeReplies. Later queries get none.
const maxReplies = 64 << 10

func (s *Screen) reply(format string, args ...any) {
	if len(s.replies) < maxReplies {
		s.replies = fmt.Appendf(s.replies, format, args...)
	}
}

// query answers a control sequence that asks something. It names itself as tmux does.
func (s *Screen) query(q *vt.Sequence) {
	type question struct {
		private, intermediate, final byte
		first                        int
	}
	first := q.Param(0, 0)
	if q.Intermediate == '$' && q.Final == 'p' {
		s.reportMode(q.Private, first)
		return
	}
	switch (question{q.Private, q.Intermediate, q.Final, first}) {
	case question{0, 0, 'c', 0}:
		s.reply("\x1b[?1;2c")
	case question{'>', 0, 'c', 0}:
		s.reply("\x1b[>84;0;0c")
	case question{'=', 0, 'c', 0}:
		s.reply("\x1bP!|00000000\x1b\\")
	case question{'>', 0, 'q', 0}:
		s.reply("\x1bP>|tmux 3.3a\x1b\\")
	case question{0, 0, 'n', 5}:
		s.reply("\x1b[0n")
	case question{0, 0, 'n', 6}:
		s.reply("\x1b[%s", s.position())
	case question{'?', 0, 'n', 6}:
		s.reply("\x1b[?%s", s.position())
	case question{'?', 0, 'n', 996}:
		s.reportScheme()
	case question{'?', 0, 'm', 4}:
		s.reply("\x1b[>4;%dm", s.modes.ModifyOtherKeys)
	case question{'?', 0, 'u', 0}:
		// Silence is how a terminal says that it lacks the protocol.
		if s.traits.KittyKeys {
			s.reply("\x1b[?%du", s.keyStack().flags)
		}
	case question{0, 0, 't', 14}:
		s.reply("\x1b[4;%d;%dt", s.rows*s.traits.CellHeight, s.cols*s.traits.CellWidth)
	case question{0, 0, 't', 16}:
		s.reply("\x1b[6;%d;%dt", s.traits.CellHeight, s.traits.CellWidth)
	case question{0, 0, 't', 18}, question{0, 0, 't', 19}:
		s.reply("\x1b[%d;%d;%dt", first-10, s.rows, s.cols)
	}
}

func (s *Screen) reportScheme() { s.reply("\x1b[?997;%dn", scheme(s.colourOf(vt.Background))) }

func (s *Screen) position() string {
	y := s.y
	if s.origin {
		y = max(y-s.top, 0)
	}
	return fmt.Sprintf("%d;%dR", y+1, min(s.x+1, s.cols))
}

func (s *Screen) reportMode(private byte, number int) {
	m := s.Modes()
	var mode *bool
	prefix := "?"
	switch {
	case private == 0:
		prefix = ""
		if number == 4 {
			mode = &m.Insert
		}
	case private != '?':
		return
	case number == 6:
		mode = &m.Origin
	case number == 47 || number == 1047 || number == 1049:
		mode = &m.AltScreen
	default:
		mode = m.find(number)
	}
	state := 0 // not recognised
	if mode != nil {
		state = 2
		if *mode {
			state = 1
		}
	}
	s.reply("\x1b[%s%d;%d$y", prefix, number, state)
}

// dcs answers requests for a setting and for a terminfo capability.
func (s *Screen) dcs(data []byte) {
	switch {
	case string(data) == "$qm":
		s.reply("\x1bP1$r%sm\x1b\\", s.pen.appendRendition(nil))
	case string(data) == "$qr":
		s.reply("\x1bP1$r%d;%dr\x1b\\", s.top+1, s.bottom+1)
	case string(data) == "$q q":
		s.reply("\x1bP1$r%d q\x1b\\", s.modes.CursorShape)
	case bytes.HasPrefix(data, []byte("$q")):
		s.reply("\x1bP0$r\x1b\\")
	case bytes.HasPrefix(data, []byte("+q")):
		s.reply("\x1bP0+r\x1b\\")
	}
}

// colourOf returns what the program set, else what the real terminal has, else xterm's default
// for light text on a dark ground.
func (s *Screen) colourOf(slot int) string {
	if spec := s.colours[slot]; spec != "" {
		if rgb, err := strconv.ParseUint(strings.TrimPrefix(spec, "#"), 16, 24); err == nil && len(spec) == len("#rrggbb") {
			return rgbSpec(int(rgb))
		}
		return spec
	}
	switch slot {
	case vt.Foreground:
		return cmp.Or(s.traits.Foreground, rgbSpec(0xffffff))
	case vt.Background:
		return cmp.Or(s.traits.Background, rgbSpec(0))
	case vt.CursorColour:
		return cmp.Or(s.traits.Cursor, s.colourOf(vt.Foreground))
	}
	if slot < len(s.traits.Palette) && s.traits.Palette[slot] != "" {
		return s.traits.Palette[slot]
	}
	return rgbSpec(paletteColour(slot))
}

// OwnColour returns the colour that the program gave one of vt's slots as "#rrggbb", or "" if there is none in RGB.
func (s *Screen) OwnColour(slot int) string {
	channels := strings.Split(strings.TrimPrefix(s.colourOf(slot), "rgb:"), "/")
	if s.colours[slot] == "" || len(channels) != 3 {
		return ""
	}
	colour := "#"
	for _, digits := range channels {
		if _, err := strconv.ParseUint(digits, 16, 16); err != nil {
			return ""
		}
		colour += strings.ToLower((digits + digits)[:2])
	}
	return colour
}

func rgbSpec(rgb int) string {
	return fmt.Sprintf("rgb:%04x/%04x/%04x", rgb>>16*0x101, rgb>>8&0xff*0x101, rgb&0xff*0x101)
}

func paletteColour(n int) int {
	switch {
	case n < 16:
		return [...]int{
			0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
			0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
		}[n]
	case n < 232:
		level := [...]int{0, 0x5f, 0x87, 0xaf, 0xd7, 0xff}
		n -= 16
		return level[n/36]<<16 | level[n/6%6]<<8 | level[n%6]
	}
	return (8 + 10*(n-232)) * 0x010101
}

// scheme returns 1 for a dark background and 2 for a light one.
func scheme(background string) int {
	const dark, light = 1, 2
	channels := strings.Split(strings.TrimPrefix(background, "rgb:"), "/")
	if len(channels) != 3 {
		return dark
	}
	brightness := 0.0
	for i, share := range [...]float64{0.3, 0.59, 0.11} {
		value, err := strconv.ParseUint(channels[i], 16, 16)
		if err != nil {
			return dark
		}
		brightness += share * float64(value) / float64(int(1)<<(4*min(len(channels[i]), 4))-1)
	}
	if brightness > 0.5 {
		return light
	}
	return dark
}
