package vt

import (
	"encoding/binary"
	"math/bits"
)

const (
	maxSequence = 256 // bytes; three direct colours and every attribute take about 90
	maxParams   = 32  // xterm takes 30
	maxValue    = 65535
	omitted     = -1
)

// Sequence is the parts of an escape or control sequence. Absent bytes are zero.
type Sequence struct {
	Private      byte // one of < = > ?
	Intermediate byte
	Final        byte

	count  int
	colons uint32 // bit i: parameter i follows a colon
	params [maxParams]int32
}

// Len returns the number of parameters, counting those after colons.
func (s *Sequence) Len() int { return s.count }

// Param returns parameter i, or fallback if it was left out.
func (s *Sequence) Param(i, fallback int) int {
	if i >= s.count || s.params[i] == omitted {
		return fallback
	}
	return int(s.params[i])
}

// Count returns parameter i as a count or a position, where zero and nothing both mean 1.
func (s *Sequence) Count(i int) int { return max(s.Param(i, 1), 1) }

// HasColons reports whether any parameter has parts, as in 4:3.
func (s *Sequence) HasColons() bool { return s.colons != 0 }

// Parts returns how many parameters are joined to parameter i by colons after it.
func (s *Sequence) Parts(i int) int { return bits.TrailingZeros32(^(s.colons >> uint(i+1))) }

// parseCSI reads the control sequence that src starts with, and returns its length. It returns
// zero if the sequence is malformed, incomplete or interrupted.
func (s *Sequence) parseCSI(src []byte) int {
	src = src[:min(len(src), maxSequence)]
	s.Private, s.Intermediate, s.colons = 0, 0, 0
	i := 2
	if b := src[i]; b >= '<' && b <= '?' {
		s.Private = b
		i++
	}
	count, value := 0, int32(omitted)
	for ; i < len(src); i++ {
		b := src[i]
		if digit := b - '0'; digit <= 9 {
			value = min(max(value, 0)*10+int32(digit), maxValue)
			continue
		}
		if b != ';' && b != ':' {
			break
		}
		if count == maxParams-1 {
			return 0
		}
		s.params[count] = value
		value = omitted
		count++
		if b == ':' {
			s.colons |= 1 << uint(count)
		}
	}
	if count > 0 || value != omitted {
		s.params[count] = value
		count++
	}
	s.count = count
	if i < len(src) && src[i] >= ' ' && src[i] < '0' {
		s.Intermediate = src[i]
		i++
	}
	if i == len(src) || src[i] < '@' || src[i] >= del {
		return 0
	}
	s.Final = src[i]
	return i + 1
}

// printable returns the length of the printable ASCII at the start of src, eight bytes a step.
func printable(src []byte) int {
	const ones = 0x0101010101010101
	n := 0
	for ; len(src)-n >= 8; n += 8 {
		w := binary.LittleEndian.Uint64(src[n:])
		// A borrow or carry can only disturb bytes after the first one that is out of range.
		if outside := ((w - ' '*ones) | (w + ones) | w) & (0x80 * ones); outside != 0 {
			return n + bits.TrailingZeros64(outside)/8
		}
	}
	for n < len(src) && src[n] >= ' ' && src[n] < del {
		n++
	}
	return n
}

// Plain returns the length of the printable ASCII, tabs and line ends at the start of src.
// Between tokens, a caller that only copies may take those without the parser.
func Plain(src []byte) int {
	n := 0
	for n < len(src) {
		switch b := src[n]; {
		case b >= ' ' && b < del:
			n += printable(src[n:])
		case b == '\r' || b == '\n' || b == '\t':
			n++
		default:
			return n
		}
	}
	return n
}
