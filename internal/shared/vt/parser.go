// Package vt splits terminal output into text, controls and escape sequences.
//
// Input is UTF-8. Malformed bytes and C1 controls are skipped, and a byte inside a character
// never starts or ends a sequence. The tokens do not depend on how the input is cut into reads,
// except that a run of Text may come in pieces.
package vt

import (
	"bytes"
	"unicode/utf8"
)

// Kind is what Parser.Next found.
type Kind uint8

const (
	None    Kind = iota // nothing complete, or something malformed
	Text                // printable ASCII: all the bytes consumed
	Rune                // one other character, in Parser.Rune
	Control             // a C0 control, in Final
	Escape              // ESC, Intermediate, Final
	CSI                 // ESC [, Private, parameters, Intermediate, Final
	OSC                 // ESC ], Data
	DCS                 // ESC P, Data
	Name                // ESC k, Data: a window name for screen and tmux
)

const (
	bel = 0x07
	can = 0x18
	sub = 0x1a
	esc = 0x1b
	del = 0x7f
)

type state uint8

const (
	ground state = iota
	inRune
	inEscape
	inCSI
	inString
	inStringEscape
)

// Parser tokenizes one stream. A token's fields are valid until the next call of Next.
type Parser struct {
	// MaxString is the size of the longest OSC or DCS that is reported. Longer ones are skipped.
	MaxString int

	Sequence
	Rune rune

	state   state
	held    []byte // the unfinished token so far
	tooLong bool   // it grew too long, and will be skipped
	raw     []byte
}

// Ground reports whether the stream is between tokens.
func (p *Parser) Ground() bool { return p.state == ground }

// Reset forgets an unfinished token.
func (p *Parser) Reset() { p.state = ground }

// Shrink lets go of the last token, and with it the caller's buffer that it may be part of.
func (p *Parser) Shrink() {
	p.raw = nil
	if p.Ground() {
		p.held = nil
	}
}

// Raw returns the bytes of the last Rune, Escape, CSI, OSC or DCS, without any controls that
// interrupted it.
func (p *Parser) Raw() []byte { return p.raw }

// Data returns the contents of the last OSC or DCS. It may hold malformed UTF-8.
func (p *Parser) Data() []byte { return p.raw[2 : len(p.raw)-len(p.Terminator())] }

// Terminator returns what ended the last OSC or DCS: BEL or ST.
func (p *Parser) Terminator() string {
	if p.raw[len(p.raw)-1] == bel {
		return "\a"
	}
	return "\x1b\\"
}

// AppendPending appends bytes that put another parser in the middle of the same token.
func (p *Parser) AppendPending(dst []byte) []byte {
	switch {
	case p.state == ground:
		return dst
	case !p.tooLong:
		dst = append(dst, p.held...)
	case p.state == inEscape:
		dst = append(dst, "\x1b  "...)
	case p.state == inCSI:
		dst = append(dst, "\x1b[<<"...)
	default:
		dst = append(dst, esc, p.held[1], '!') // no string that has a meaning starts like this
	}
	if p.state == inStringEscape {
		dst = append(dst, esc)
	}
	return dst
}

// Next consumes n bytes of src, which must not be empty, and says what they completed.
// It may consume nothing when a byte ends a malformed token, but never twice in a row.
func (p *Parser) Next(src []byte) (kind Kind, n int) {
	switch p.state {
	case inRune:
		return p.continueRune(src[0])
	case inEscape, inCSI:
		return p.continueSequence(src[0]), 1
	case inString:
		return p.continueString(src)
	case inStringEscape:
		return p.endString(src[0])
	}
	switch b := src[0]; {
	case b == esc:
		if len(src) > 2 && src[1] == '[' {
			if n := p.parseCSI(src); n > 0 {
				p.raw = src[:n]
				return CSI, n
			}
		}
		p.begin(inEscape, b)
		return None, 1
	case b < ' ':
		p.Final = b
		return Control, 1
	case b < del:
		return Text, printable(src)
	case !utf8.FullRune(src):
		p.begin(inRune, b)
		return None, 1
	}
	return p.decode(src)
}

func (p *Parser) begin(s state, first byte) {
	const keep = 4096 // one long string should not pin its buffer for good
	if cap(p.held) > keep {
		p.held = nil
	}
	p.state = s
	p.held = append(p.held[:0], first)
	p.tooLong = false
}

func (p *Parser) decode(src []byte) (Kind, int) {
	r, n := utf8.DecodeRune(src)
	if n == 1 || r < 0xa0 {
		return None, n
	}
	p.Rune = r
	p.raw = src[:n]
	return Rune, n
}

func (p *Parser) continueRune(b byte) (Kind, int) {
	if utf8.RuneStart(b) {
		p.state = ground
		return None, 0
	}
	p.held = append(p.held, b)
	if !utf8.FullRune(p.held) {
		return None, 1
	}
	p.state = ground
	kind, _ := p.decode(p.held)
	return kind, 1
}

// continueSequence is the slow way through an escape sequence, a byte at a time.
func (p *Parser) continueSequence(b byte) Kind {
	switch {
	case b == esc:
		p.begin(inEscape, b)
		return None
	case b == can || b == sub:
		p.state = ground
		return None
	case b < ' ':
		p.Final = b
		return Control
	case b >= del:
		return None
	}
	if len(p.held) < maxSequence {
		p.held = append(p.held, b)
	} else {
		p.tooLong = true
	}
	if p.state == inEscape {
		return p.continueEscape(b)
	}
	if b < '@' {
		return None
	}
	p.state = ground
	if p.tooLong || p.parseCSI(p.held) == 0 {
		return None
	}
	p.raw = p.held
	return CSI
}

func (p *Parser) continueEscape(b byte) Kind {
	if b < '0' {
		return None
	}
	p.state = ground
	switch len(p.held) {
	case 2:
		switch b {
		case '[':
			p.state = inCSI
			return None
		case ']', 'P', 'X', '^', '_', 'k': // the last is the window name of screen and tmux
			p.state = inString
			return None
		}
		p.Intermediate = 0
	case 3:
		p.Intermediate = p.held[1]
	default:
		return None
	}
	p.Final = b
	p.raw = p.held
	return Escape
}

func (p *Parser) continueString(src []byte) (Kind, int) {
	n := 0
	for n < len(src) && src[n] >= ' ' {
		n++
	}
	p.tooLong = p.tooLong || len(p.held)+n > p.MaxString+2
	if !p.tooLong {
		p.held = append(p.held, src[:n]...)
	}
	if n == len(src) {
		return None, n
	}
	switch b := src[n]; {
	case b == esc:
		p.state = inStringEscape
	case b == can || b == sub:
		p.state = ground
	case b == bel && p.held[1] == ']':
		return p.finishString("\a"), n + 1
	default:
		p.holdWrapped(b)
	}
	return None, n + 1
}

// Passthrough starts the data of a DCS in which a program wraps output that is meant for the
// terminal outside tmux. Unlike other strings it keeps its controls, with each ESC doubled.
const Passthrough = "tmux;"

func (p *Parser) inPassthrough() bool { return bytes.HasPrefix(p.held[1:], []byte("P"+Passthrough)) }

func (p *Parser) holdWrapped(controls ...byte) {
	if !p.inPassthrough() {
		return
	}
	p.tooLong = p.tooLong || len(p.held)+len(controls) > p.MaxString+2
	if !p.tooLong {
		p.held = append(p.held, controls...)
	}
}

// endString takes the byte after an ESC in a string.
func (p *Parser) endString(b byte) (Kind, int) {
	switch {
	case b == '\\':
		return p.finishString("\x1b\\"), 1
	case b == esc && p.held[1] == 'P':
		// tmux's passthrough doubles each ESC that it wraps; what is wrapped stays inside.
		p.state = inString
		p.tooLong = p.tooLong || !p.inPassthrough()
		p.holdWrapped(esc, esc)
		return None, 1
	}
	p.begin(inEscape, esc)
	return p.continueSequence(b), 1
}

func (p *Parser) finishString(terminator string) Kind {
	p.state = ground
	if p.tooLong {
		return None
	}
	p.held = append(p.held, terminator...)
	p.raw = p.held
	switch p.held[1] {
	case ']':
		return OSC
	case 'P':
		return DCS
	case 'k':
		return Name
	}
	return None
}

// KernelEcho is the control character SYN, which terminals ignore. The daemon puts it before output that may hold
// the kernel's echo of a key. A program can turn that echo off with no sign on the screen, so it must not be predicted.
const KernelEcho = 0x16
