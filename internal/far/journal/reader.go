package journal

import (
	"io"
	"slices"

	"tethermux/internal/shared/wire"
)

const (
	// maxShort is how much of the file a call may have to wait behind: half a second at 2 Mbit/s.
	maxShort = 128 << 10
	// readSize is about how much of the file a reader holds at once.
	readSize = 64 << 10
)

// Reader reads the entries that are not acknowledged, in order, from the file and then from memory.
// It is not safe for concurrent use.
type Reader struct {
	journal *Journal
	// last is the number of the last entry that was read.
	last uint64
	// offset is where the next entry starts in that generation of the file.
	offset     int64
	generation int
}

// NewReader returns a reader that starts at the first entry that is not acknowledged.
func (j *Journal) NewReader() *Reader {
	j.mu.Lock()
	defer j.mu.Unlock()
	return &Reader{journal: j, last: j.acknowledged}
}

// Behind reports whether so much of the file is unread that a new entry would be long on its way.
func (r *Reader) Behind() bool {
	j := r.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stored > r.last && j.storedBytes-r.offset > maxShort
}

// Next returns the next entries. If there are none, more is closed when there may be.
func (r *Reader) Next() (entries []wire.Entry, more <-chan struct{}) {
	j := r.journal
	more = j.appended.Next()
	for len(entries) == 0 {
		j.mu.Lock()
		stored := j.stored
		if stored <= r.last {
			at, _ := j.findLocked(r.last + 1)
			entries = slices.Clone(j.memory[at:])
		}
		j.mu.Unlock()
		if stored <= r.last {
			break
		}
		entries = r.readFile()
		if len(entries) == 0 { // The rest of the file cannot be read, which the proxy records as a gap.
			r.last = stored
		}
	}
	if len(entries) > 0 {
		r.last = entries[len(entries)-1].Number
	}
	return entries, more
}

func (r *Reader) readFile() (entries []wire.Entry) {
	r.journal.disk.Lock()
	defer r.journal.disk.Unlock()
	f := &r.journal.file
	if f.open == nil {
		return nil
	}
	if r.generation != f.generation {
		r.generation, r.offset = f.generation, 0
	}
	var size int64
	for record := range readRecords(io.NewSectionReader(f.open, r.offset, f.size-r.offset)) {
		r.offset += record.size()
		if e, ok := record.entry(); ok && e.Number > r.last {
			entries = append(entries, e)
			size += record.size()
		}
		if size >= readSize {
			break
		}
	}
	return entries
}
