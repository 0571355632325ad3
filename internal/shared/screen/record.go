package screen

import (
	"encoding/binary"
	"slices"
)

// A record is a line as history keeps it:
//
//	size of the rest (4 bytes), flags, used, length of text, text
//	if rich: a rune for each cell that has one, runs of styles, runs of extras
//
// Numbers are varints. A run is a length and a value, and a length of zero ends a list of runs.
type record []byte

const (
	recordWrapped = 1 << iota
	recordRich

	flagsAt = 4

	// styleSizes is the factor in the length of a run of styles. The remainder says if the value has 0, 4 or 8 bytes.
	styleSizes = 3

	// maxLineHyperlinks bounds the bytes of hyperlinks that a line takes into history. Without it, each
	// cell could cost as much as the longest hyperlink.
	maxLineHyperlinks = 8 << 10
)

func appendNumber(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func appendString(dst []byte, s string) []byte { return append(appendNumber(dst, len(s)), s...) }

// runLength returns how many elements at the start of s are equal.
func runLength[T comparable](s []T) int {
	n := 1
	for n < len(s) && s[n] == s[0] {
		n++
	}
	return n
}

func appendRecord(dst []byte, l *line) []byte {
	start := len(dst)
	var flags byte
	if l.wrapped {
		flags = recordWrapped
	}
	dst = append(dst, 0, 0, 0, 0, flags)
	dst = append(appendNumber(appendNumber(dst, l.used), len(l.text)), l.text...)
	if !l.plain() {
		dst[start+flagsAt] |= recordRich
		dst = appendRich(dst, l)
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-flagsAt))
	return dst
}

func appendRich(dst []byte, l *line) []byte {
	for x, r := range l.runes {
		if kind := l.text[x]; kind == narrow || kind == wideLeft {
			dst = appendNumber(dst, int(r))
		}
	}
	for styles := l.styles; len(styles) > 0; {
		n := runLength(styles)
		dst = appendStyleRun(dst, n, styles[0])
		styles = styles[n:]
	}
	dst = append(dst, 0)
	budget := maxLineHyperlinks
	for extras := l.extras; len(extras) > 0; {
		n := runLength(extras)
		e := extras[0].value()
		budget -= len(e.hyperlink)
		if budget < 0 {
			e.hyperlink = ""
		}
		dst = appendNumber(appendNumber(dst, n), int(e.underline))
		dst = appendString(appendString(dst, e.hyperlink), e.marks)
		extras = extras[n:]
	}
	return append(dst, 0)
}

// appendStyleRun leaves out the halves of a style that are zero, from the top. Most have only a foreground, or nothing.
func appendStyleRun(dst []byte, n int, s style) []byte {
	switch {
	case s == 0:
		return appendNumber(dst, n*styleSizes)
	case s>>32 == 0:
		return binary.LittleEndian.AppendUint32(appendNumber(dst, n*styleSizes+1), uint32(s))
	}
	return binary.LittleEndian.AppendUint64(appendNumber(dst, n*styleSizes+2), uint64(s))
}

// firstRecord splits records that follow one another.
func firstRecord(data []byte) (first record, rest []byte) {
	n := flagsAt + binary.LittleEndian.Uint32(data)
	return data[:n], data[n:]
}

func (r record) wrapped() bool { return r[flagsAt]&recordWrapped != 0 }

func (r record) used() int {
	in := reader(r[flagsAt+1:])
	return in.number()
}

func (r record) weight() Mark { return weight(r.used(), r.wrapped()) }

// weight is what a line adds to a Mark: its columns and its end. Reflow leaves the sum as it was.
func weight(used int, wrapped bool) Mark {
	if wrapped {
		return Mark(used)
	}
	return Mark(used + 1)
}

// decode replaces the contents of l.
func (r record) decode(l *line) {
	l.reset()
	in := reader(r[flagsAt+1:])
	l.wrapped = r.wrapped()
	l.used = in.number()
	l.text = append(l.text, in.bytes(in.number())...)
	if r[flagsAt]&recordRich == 0 {
		return
	}
	for x, kind := range l.text {
		if kind == narrow || kind == wideLeft {
			l.runes = append(extend(l.runes, x), rune(in.number()))
		}
	}
	for x, head := 0, in.number(); head > 0; head = in.number() {
		var value [8]byte
		copy(value[:], in.bytes(head%styleSizes*4))
		end := x + head/styleSizes
		l.styles = fill(l.styles, x, end, style(binary.LittleEndian.Uint64(value[:])))
		x = end
	}
	for x, n := 0, in.number(); n > 0; x, n = x+n, in.number() {
		e := extra{colour(in.number()), string(in.bytes(in.number())), string(in.bytes(in.number()))}
		l.extras = fill(l.extras, x, x+n, e.pointer())
	}
}

// reader takes apart what this package wrote, so it checks nothing.
type reader []byte

func (r *reader) number() int {
	n, size := binary.Uvarint(*r)
	*r = (*r)[size:]
	return int(n)
}

func (r *reader) bytes(n int) []byte {
	b := slices.Clip((*r)[:n])
	*r = (*r)[n:]
	return b
}
