package screen

import (
	"iter"
	"slices"
)

// blockSize is how much history is compressed at a time. Every pane holds this much uncompressed.
const blockSize = 8 << 10

// maxSpares covers the tenth that a history of the default length drops at a time.
const maxSpares = 8

// history is the lines that scrolled off the top, oldest first, as records in compressed blocks.
type history struct {
	blocks []block
	spares [][]byte // the memory of the blocks dropped last, so that a flood makes no garbage

	open      []byte // the newest records, not yet compressed
	openLines int
	last      int // where the newest record starts in open; it is there if any line is

	dropped int  // lines at the start of the oldest block, or of open, that no longer count
	lines   int  // those that count
	mark    Mark // the weight of every line there has been, less those taken back

	scrolled int // the newest lines that a taller screen takes back
}

type block struct {
	packed []byte
	lines  int
	end    Mark // history.mark after its last line
	// deflated says that Shrink compressed it, and not pack.
	deflated bool
}

func (h *history) push(l *line) {
	h.startRecord(weight(l.used, l.wrapped))
	h.open = appendRecord(h.open, l)
}

func (h *history) pushRecord(r record) {
	h.startRecord(r.weight())
	h.open = append(h.open, r...)
}

func (h *history) startRecord(weight Mark) {
	const headroom = 512 // for the next record, so that open seldom outgrows blockSize
	if len(h.open) >= blockSize-headroom {
		h.compressOpen()
	}
	h.last = len(h.open)
	h.openLines++
	h.lines++
	h.mark += weight
}

func (h *history) compressOpen() {
	var scratch [blockSize + 64]byte
	packed := pack(scratch[:0], h.open)
	var memory []byte
	if n := len(h.spares); n > 0 {
		if spare := h.spares[n-1]; cap(spare) >= len(packed) && cap(spare) <= 2*len(packed) {
			memory = spare[:0]
		}
		h.spares = slices.Delete(h.spares, n-1, n)
	}
	h.blocks = append(h.blocks, block{packed: append(memory, packed...), lines: h.openLines, end: h.mark})
	h.open = h.open[:0]
	h.openLines = 0
}

// clone returns a copy that shares the blocks, so neither may drop lines while both are in use.
func (h *history) clone() history {
	c := *h
	c.blocks = slices.Clone(h.blocks)
	c.open = slices.Clone(h.open)
	c.spares = nil
	return c
}

// pop takes back the newest line, into l.
func (h *history) pop(l *line) {
	newest := record(h.open[h.last:])
	newest.decode(l)
	h.mark -= newest.weight()
	h.open = h.open[:h.last]
	h.lines--
	h.openLines--
	if h.openLines == 0 && len(h.blocks) > 0 {
		b := h.blocks[len(h.blocks)-1]
		h.blocks = slices.Delete(h.blocks, len(h.blocks)-1, len(h.blocks))
		h.open = b.appendRecords(h.open)
		h.openLines = b.lines
	}
	for rest := h.open; len(rest) > 0; {
		h.last = len(h.open) - len(rest)
		_, rest = firstRecord(rest)
	}
}

// unwrap ends the newest line, because what continued it has gone from the screen.
func (h *history) unwrap() {
	if h.lines > 0 && record(h.open[h.last:]).wrapped() {
		h.open[h.last+flagsAt] &^= recordWrapped
		h.mark++
	}
}

// drop forgets the n oldest lines.
func (h *history) drop(n int) {
	if n >= h.lines {
		*h = history{mark: h.mark, open: h.open[:0]}
		return
	}
	h.lines -= n
	h.dropped += n
	h.scrolled = min(h.scrolled, h.lines)
	gone := 0
	for ; gone < len(h.blocks) && h.dropped >= h.blocks[gone].lines; gone++ {
		h.dropped -= h.blocks[gone].lines
		if len(h.spares) < maxSpares {
			h.spares = append(h.spares, h.blocks[gone].packed)
		}
	}
	h.blocks = slices.Delete(h.blocks, 0, gone)
}

// from yields the records from the nth oldest on. Each is valid until the next.
func (h *history) from(n int) iter.Seq[record] {
	return func(yield func(record) bool) {
		skip := n + h.dropped
		each := func(data []byte) bool {
			for ; len(data) > 0; skip-- {
				var r record
				r, data = firstRecord(data)
				if skip <= 0 && !yield(r) {
					return false
				}
			}
			return true
		}
		var buffer []byte
		for _, b := range h.blocks {
			if skip >= b.lines {
				skip -= b.lines
				continue
			}
			buffer = b.appendRecords(buffer[:0])
			if !each(buffer) {
				return
			}
		}
		each(h.open)
	}
}

// after returns the first line that a terminal with the given mark lacks, and the mark before it.
func (h *history) after(since Mark) (n int, before Mark) {
	// Only the block that has the line is read, since a long history is painted in many parts.
	n = -h.dropped
	end := h.lines
	before = h.mark
	for _, b := range h.blocks {
		if b.end >= since {
			end = n + b.lines
			before = b.end
			break
		}
		n += b.lines
	}
	n = max(n, 0)
	left := end - n
	for r := range h.from(n) {
		before -= r.weight()
		left--
		if left == 0 {
			break
		}
	}
	for r := range h.from(n) {
		if since == 0 || before+r.weight() > since {
			break
		}
		before += r.weight()
		n++
	}
	return n, before
}

func (h *history) bytes() int {
	n := len(h.open)
	for _, b := range h.blocks {
		n += len(b.packed)
	}
	return n
}
