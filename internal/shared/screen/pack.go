package screen

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// History is compressed with a small LZ77: the standard library's compressors are too slow for
// the path that every byte takes, and the quick libraries build tables when a program starts.
//
// The format repeats: a count of literal bytes, those bytes, then the length and the distance of
// a copy from earlier output. It ends after literals.

const (
	minMatch = 6 // below this, a copy saves too little for its time
	hashBits = 11
)

// pack appends the compressed form of src.
func pack(dst, src []byte) []byte {
	var seen [1 << hashBits]uint16 // by hash, the low bits of where those bytes last were
	literal := 0
	for i := 1; i+8 <= len(src); {
		word := binary.LittleEndian.Uint64(src[i:])
		slot := &seen[word<<(64-8*minMatch)*0x9e3779b185ebca87>>(64-hashBits)]
		distance := int(uint16(i) - *slot)
		*slot = uint16(i)
		if distance == 0 || (word^binary.LittleEndian.Uint64(src[i-distance:]))<<(64-8*minMatch) != 0 {
			i += 1 + (i-literal)>>4 // skip faster through what does not repeat
			continue
		}
		n := commonPrefix(src[i:], src[i-distance:])
		dst = append(appendNumber(dst, i-literal), src[literal:i]...)
		dst = appendNumber(appendNumber(dst, n), distance)
		i += n
		literal = i
	}
	return append(appendNumber(dst, len(src)-literal), src[literal:]...)
}

// commonPrefix needs a to be no longer than b.
func commonPrefix(a, b []byte) int {
	n := 0
	for ; n+8 <= len(a); n += 8 {
		if diff := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	return n
}

// unpack appends what pack compressed.
func unpack(dst, src []byte) []byte {
	in := reader(src)
	for {
		dst = append(dst, in.bytes(in.number())...)
		if len(in) == 0 {
			return dst
		}
		n := in.number()
		from := len(dst) - in.number()
		dst = slices.Grow(dst, n)
		for end := len(dst) + n; len(dst) < end; {
			dst = append(dst, dst[from:min(len(dst), from+end-len(dst))]...)
		}
	}
}
