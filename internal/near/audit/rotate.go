package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"tethermux/internal/shared/fault"
)

// deletesUpTo comes before a record's number in the Detail of a rotate record. Verify reads it back.
const deletesUpTo = "; deletes the records up to "

// ErrFull means that the log is at its size limit, and that no file is old enough to be deleted.
var ErrFull = errors.New("the audit log is full")

// makeRoomLocked rotates a file that has reached its size. It returns with the live file locked, unless it fails.
//
// If nothing can be deleted, the live file takes the record all the same while it has less than stretch times its size.
func (l *Log) makeRoomLocked(stretch int64) error {
	options := l.options.Load()
	if l.size < options.MaxBytes {
		l.full.Store(false)
		return nil
	}
	numbers, err := rotatedNumbers(l.dir)
	if err != nil {
		unlock(l.file)
		return err
	}
	excess := len(numbers) + 1 - options.Keep
	old, _ := l.deletable(numbers, excess)
	full := len(old) < excess
	l.full.Store(full)
	switch {
	case !full:
		return l.rotateLocked(numbers)
	case l.size/options.MaxBytes < stretch:
		return nil
	}
	unlock(l.file)
	return l.Full()
}

// Full returns an ErrFull if the last append found the log at its limit.
func (l *Log) Full() error {
	if !l.full.Load() {
		return nil
	}
	return fault.New("raise [audit] max_bytes, or lower keep_days", "%w, and none of its files is %d days old", ErrFull, l.options.Load().KeepDays)
}

// HasToolRoom reports whether the log takes more of agents' tool calls. They may fill three quarters of its files,
// so that a flood of them neither fills it nor has rotation delete recent records.
func (l *Log) HasToolRoom() bool {
	const recheck = time.Second
	options := l.options.Load()
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := &l.toolRoom; known.options != options || known.file != l.file || time.Since(known.at) > recheck {
		*known = toolRoom{options: options, file: l.file, at: time.Now(), left: l.findToolRoom(options)}
	}
	return l.toolRoom.left
}

// toolRoom is what HasToolRoom last found, and under which conditions.
type toolRoom struct {
	options *Options
	file    *os.File
	at      time.Time
	left    bool
}

func (l *Log) findToolRoom(options *Options) bool {
	numbers, _ := rotatedNumbers(l.dir) // The next append reports such an error.
	share := options.Keep - options.Keep/4
	if len(numbers) < share {
		return true
	}
	old, _ := l.olderThan(max(options.KeepDays, 1), numbers[len(numbers)-share:][:1])
	return len(old) > 0
}

// deletable returns those of the first count files that are old enough to go, and the end of the last of them.
func (l *Log) deletable(numbers []int, count int) (old []int, last tail) {
	return l.olderThan(l.options.Load().KeepDays, numbers[:max(0, count)])
}

func (l *Log) olderThan(days int, numbers []int) (old []int, last tail) {
	limit := time.Now().AddDate(0, 0, -days)
	for _, number := range numbers {
		var end tail
		if err := backwardsIn(rotatedPath(l.dir, number), end.visit); err != nil || end.written.After(limit) {
			break
		}
		old = append(old, number)
		last = end
	}
	return old, last
}

// rotateLocked is called with the file locked, and returns nil with its successor locked.
func (l *Log) rotateLocked(numbers []int) error {
	next := 1
	if len(numbers) > 0 {
		next = numbers[len(numbers)-1] + 1
	}
	// Only the live file is repaired after a failed sync, so a file keeps that name until it is on disk.
	if err := l.file.Sync(); err != nil {
		l.syncErr = err
		unlock(l.file)
		return err
	}
	err := os.Rename(l.path, rotatedPath(l.dir, next))
	if err == nil {
		// Readers wait for the lock on the old file, so none finds the log without a live one.
		var live *os.File
		live, _, err = openRegular(l.path, os.O_WRONLY|os.O_CREATE)
		live.Close()
	}
	if err := errors.Join(err, l.releaseLocked()); err != nil {
		return err
	}
	return l.acquireLocked()
}

// continueChainLocked carries the chain of the last rotated file into an empty one, and deletes the oldest.
func (l *Log) continueChainLocked() error {
	numbers, err := rotatedNumbers(l.dir)
	if err != nil || len(numbers) == 0 {
		return err
	}
	last := rotatedPath(l.dir, numbers[len(numbers)-1])
	var found tail
	if err := backwardsIn(last, found.visit); err != nil {
		return err
	}
	if found.head.seq > l.head.seq {
		l.head = found.head
	}
	note := Record{What: rotated, Detail: "continues " + filepath.Base(last)}
	surplus, deleted := l.deletable(numbers, len(numbers)-l.options.Load().Keep)
	if len(surplus) > 0 {
		note.Detail += fmt.Sprint(deletesUpTo, deleted.head.seq)
		if time.Since(deleted.written) < 24*time.Hour {
			note.Flag = "rotation deleted records that were less than a day old"
		}
	}
	if err := l.noteLocked(note); err != nil {
		return err
	}
	if note.Flag != "" {
		l.deletedRecent.Store(true)
	}
	for _, number := range surplus {
		_ = os.Remove(rotatedPath(l.dir, number)) // The next rotation tries again.
	}
	return nil
}

// DeletedRecent reports whether rotation has deleted records that were less than a day old.
func (l *Log) DeletedRecent() bool { return l.deletedRecent.Load() }
