package audit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// syncDelay leaves half of the promised second for the disk.
const syncDelay = 500 * time.Millisecond

// Sync returns nil only if every record appended so far is on disk.
func (l *Log) Sync() error {
	l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.explain(l.repairLocked())
}

func (l *Log) flush() {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	file, size := l.file, l.size
	syncTimer := l.syncTimer
	l.syncTimer = nil
	l.mu.Unlock()
	if syncTimer == nil {
		return
	}
	syncTimer.Stop()
	err := file.Sync()
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case errors.Is(err, fs.ErrClosed): // The file was synced before it was closed.
	case err != nil:
		l.syncErr = err
	case file == l.file && l.syncErr == nil:
		l.synced = size
	}
}

// repairLocked writes again what a failed sync may have lost. The kernel reports such a failure once and
// then counts the pages as written, so a second sync alone would succeed without storing them.
func (l *Log) repairLocked() error {
	if l.syncErr == nil || l.file == nil {
		return l.syncErr
	}
	file, info, err := openRegular(l.path, os.O_RDWR)
	if err != nil {
		return l.syncErr
	}
	defer file.Close()
	if !os.SameFile(info, l.info) {
		return l.syncErr
	}
	start := max(l.synced, 0)
	_, err = io.Copy(io.NewOffsetWriter(file, start), io.NewSectionReader(file, start, max(l.size-start, 0)))
	if err == nil {
		err = file.Sync()
	}
	l.syncErr = err
	return err
}

// Close syncs the log. It may be called again.
func (l *Log) Close() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	err := errors.Join(l.repairLocked(), l.releaseLocked())
	l.closed = true
	l.syncErr = nil
	return l.explain(err)
}
