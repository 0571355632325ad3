package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// rotateLocked is called with the file locked, and returns nil with its successor locked.
func (l *Log) rotateLocked() error {
	numbers, err := rotatedNumbers(l.dir)
	if err == nil {
		next := 1
		if len(numbers) > 0 {
			next = numbers[len(numbers)-1] + 1
		}
		err = os.Rename(l.path, rotatedPath(l.dir, next))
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
	surplus := numbers[:max(0, len(numbers)-l.options.Load().Keep)]
	if len(surplus) > 0 {
		var deleted tail
		_ = backwardsIn(rotatedPath(l.dir, surplus[len(surplus)-1]), deleted.visit) // unread, it counts as old
		note.Detail += fmt.Sprintf("; deletes the records up to %d", deleted.head.seq)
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
		_ = os.Remove(rotatedPath(l.dir, number)) // the next rotation tries again
	}
	return nil
}

// DeletedRecent reports whether rotation has deleted records that were less than a day old.
func (l *Log) DeletedRecent() bool { return l.deletedRecent.Load() }
