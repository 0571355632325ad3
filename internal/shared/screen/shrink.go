package screen

import (
	"bytes"
	"compress/flate"
	"io"
	"slices"
	"sync"
)

const (
	// blocksPerDeflate together fill deflate's window, and take it about a millisecond.
	blocksPerDeflate = 4
	// deflateLevel is within a few percent of the best on terminal text, in half its time.
	deflateLevel = 4
)

// The pools let the collector take the tables, a megabyte for a writer, when they are not in use.
var deflaters, inflaters sync.Pool

// Shrink takes a short step towards holding the same contents in less memory, and reports whether there
// are more to take. It is for when output has paused: deflate is too slow for the path that every byte takes.
func (s *Screen) Shrink() (more bool) {
	if s.history.deflateSome() {
		return true
	}
	s.parser.Shrink()
	s.history.spares = nil
	s.history.open = tight(s.history.open)
	shrinkLines(s.lines)
	if s.main != nil {
		shrinkLines(s.main.lines)
	}
	return false
}

func shrinkLines(lines []*line) {
	for _, l := range lines {
		l.text = tight(l.text)
		l.runes = tight(l.runes)
		l.styles = tight(l.styles)
	}
}

// tight returns the elements in memory that is not much larger than they are.
func tight[T any](s []T) []T {
	if cap(s) <= len(s)+len(s)/8 {
		return s
	}
	return append([]T(nil), s...)
}

// deflateSome makes one block of the oldest few that are not deflated, and reports whether there were any.
func (h *history) deflateSome() bool {
	first := slices.IndexFunc(h.blocks, func(b block) bool { return !b.deflated })
	if first < 0 {
		return false
	}
	merged := block{deflated: true}
	records := make([]byte, 0, blocksPerDeflate*blockSize)
	end := first
	for ; end < min(len(h.blocks), first+blocksPerDeflate) && !h.blocks[end].deflated; end++ {
		b := h.blocks[end]
		records = b.appendRecords(records)
		merged.lines += b.lines
		merged.end = b.end
	}
	merged.packed = deflate(records)
	h.blocks = slices.Replace(h.blocks, first, end, merged)
	return true
}

func (b block) appendRecords(dst []byte) []byte {
	if b.deflated {
		return inflate(dst, b.packed)
	}
	return unpack(dst, b.packed)
}

// deflate and inflate work from memory to memory on what this package wrote, so they cannot fail.
func deflate(src []byte) []byte {
	w, pooled := deflaters.Get().(*flate.Writer)
	if !pooled {
		w, _ = flate.NewWriter(nil, deflateLevel)
	}
	defer deflaters.Put(w)
	var out bytes.Buffer
	w.Reset(&out)
	_, _ = w.Write(src)
	_ = w.Close()
	return bytes.Clone(out.Bytes())
}

type inflater interface {
	io.Reader
	flate.Resetter
}

func inflate(dst, src []byte) []byte {
	r, pooled := inflaters.Get().(inflater)
	if !pooled {
		r = flate.NewReader(nil).(inflater)
	}
	defer inflaters.Put(r)
	_ = r.Reset(bytes.NewReader(src), nil)
	out := bytes.NewBuffer(dst)
	_, _ = out.ReadFrom(r)
	return out.Bytes()
}
