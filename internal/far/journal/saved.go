package journal

import (
	"fmt"
	"os"

	"tethermux/internal/far/saved"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/wire"
)

// The entries in memory are kept for the next daemon too, each under entryPrefix and its number.
const (
	entryPrefix = "entry "
	countsKey   = "journal"
)

func entryKey(number uint64) string { return fmt.Sprintf("%s%020d", entryPrefix, number) }

// keepLocked has an entry saved with the next commit.
func (j *Journal) keepLocked(e wire.Entry) {
	j.unsaved = append(j.unsaved, saved.Archived(entryKey(e.Number), archiveEntry(&e)))
}

func archiveEntry(e *wire.Entry) func(*archive.Archive) {
	return func(a *archive.Archive) {
		archive.JSON(a, e)
		a.Bytes(&e.Line)
		a.Time(&e.Made)
	}
}

func (j *Journal) archiveCounts(a *archive.Archive) {
	archive.Int(a, &j.last, &j.acknowledged, &j.stored)
	archive.Int(a, &j.storedBytes)
}

// Commit saves what Replace and Acknowledge have changed. It makes the other changes in the same step.
func (j *Journal) Commit(others ...saved.Change) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.commitLocked(others)
}

func (j *Journal) commitLocked(others []saved.Change) {
	j.Store.Write(append(append(j.unsaved, others...), saved.Archived(countsKey, j.archiveCounts))...)
	j.unsaved = nil
}

// Restore goes on from where the journal of the daemon before stood, and returns the requests that waited for a verdict there.
func (j *Journal) Restore() (asked []wire.Entry, err error) {
	j.disk.Lock()
	defer j.disk.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, err := j.Store.Load(countsKey, j.archiveCounts); err != nil {
		return nil, err
	}
	for _, key := range j.Store.Keys(entryPrefix) {
		var e wire.Entry
		if _, err := j.Store.Load(key, archiveEntry(&e)); err != nil {
			return nil, err
		}
		j.memory = append(j.memory, e)
		j.bytes += size(e)
		if e.What == wire.Asked {
			asked = append(asked, e)
		}
	}
	if j.stored != 0 {
		j.file.reopen(j.storedBytes)
	}
	return asked, nil
}

// reopen goes on with the file of the daemon before. What that wrote past size is still in memory, and is written again.
func (f *file) reopen(size int64) {
	for _, path := range f.paths {
		if open, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0); err == nil {
			_ = open.Truncate(size) // an entry that is there twice is taken once
			f.open, f.path, f.size = open, path, size
			return
		}
	}
}
