// Package filter is the allow-list between a far program and the real terminal.
//
// Text, drawing, colours, web hyperlinks, titles, the bell, notifications, prompt marks and the input modes pass.
// Nothing passes that makes a terminal answer, and nothing passes until it is complete, so the
// terminal is never left inside a sequence. tmux passthrough is unwrapped, and filtered likewise.
package filter

import (
	"bytes"

	"tethermux/internal/shared/vt"
)

// maxClipboard is the largest OSC 52 that passes; tmux has the same limit.
const maxClipboard = 1 << 20

// Options are the choices that policy makes.
type Options struct {
	Clipboard bool // OSC 52 writes pass
	NoTitles  bool // the title is someone else's to set
	// NoSchemeReports is set if mode 2031, the reports of a change of theme, is someone else's to switch.
	NoSchemeReports bool
	// MayCopy, if set, has the last word on each such write.
	MayCopy func(text []byte) bool
	// MayNotify, if set, has the last word on each notification. Reported is told of each report of state, none of which passes.
	MayNotify func() bool
	Reported  func()
	// Notified and Copied, if set, are told of each notification and clipboard write that passes.
	Notified func(sequence string)
	Copied   func(text []byte)
}

// Filter filters one stream. It is not safe for concurrent use.
type Filter struct {
	options Options
	parser  vt.Parser
	changed changes
	// wrapped is set for the filter of what a passthrough holds.
	wrapped bool
}

// New returns a filter for a stream that starts between sequences.
func New(options Options) *Filter {
	f := &Filter{options: options}
	f.parser.MaxString = 2 * vt.MaxText
	if options.Clipboard {
		f.parser.MaxString = maxClipboard
	}
	return f
}

// Append appends what is allowed of src to dst, which must not overlap it. An unfinished
// sequence or character is held for the next call.
func (f *Filter) Append(dst, src []byte) []byte {
	p := &f.parser
	for len(src) > 0 {
		if p.Ground() {
			n := vt.Plain(src)
			dst = append(dst, src[:n]...)
			src = src[n:]
			if len(src) == 0 {
				break
			}
		}
		kind, n := p.Next(src)
		src = src[n:]
		switch kind {
		case vt.Rune:
			dst = append(dst, p.Raw()...)
		case vt.Control:
			if f.control(p.Final) {
				dst = append(dst, p.Final)
			}
		case vt.Escape:
			if f.escape(&p.Sequence) {
				dst = append(dst, p.Raw()...)
			}
		case vt.CSI:
			if p.Private == '?' {
				dst = f.privateModes(dst, &p.Sequence)
			} else if f.csi(&p.Sequence) {
				dst = append(dst, p.Raw()...)
			}
		case vt.OSC:
			dst = f.osc(dst, p.Data(), p.Raw())
		case vt.DCS:
			dst = f.unwrap(dst, p.Data())
		}
	}
	return dst
}

// unwrap filters what a tmux passthrough holds. A sequence that is unfinished at its end is
// dropped, as is a second wrapping.
func (f *Filter) unwrap(dst, data []byte) []byte {
	inside, ok := bytes.CutPrefix(data, []byte(vt.Passthrough))
	if !ok || f.wrapped {
		return dst
	}
	inner := New(f.options)
	inner.wrapped = true
	inner.changed = f.changed
	dst = inner.Append(dst, bytes.ReplaceAll(inside, []byte("\x1b\x1b"), []byte("\x1b")))
	f.changed = inner.changed
	return dst
}

// Reset drops an unfinished sequence.
func (f *Filter) Reset() { f.parser.Reset() }

func (f *Filter) control(b byte) bool {
	switch b {
	case '\a', '\b', '\t', '\n', '\v', '\f', '\r':
	case 0x0e, 0x0f: // shift out, shift in
		f.changed.shifted = b == 0x0e
	default:
		return false
	}
	return true
}

func (f *Filter) escape(s *vt.Sequence) bool {
	c := &f.changed
	switch s.Intermediate {
	case '(', ')':
		if s.Final != '0' && s.Final != 'B' {
			return false
		}
		c.graphics[s.Intermediate-'('] = s.Final == '0'
		return true
	case '#':
		return s.Final == '8'
	case 0:
		switch s.Final {
		case 'D', 'E', 'M', 'c':
		case '7':
			c.saved = c.drawing
		case '8':
			c.restore(c.saved)
		case 'H':
			c.tabs = true
		case '=', '>':
			c.keypad = s.Final == '='
		default:
			return false
		}
		return true
	}
	return false
}
