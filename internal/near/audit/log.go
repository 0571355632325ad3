package audit

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
)

const (
	// DefaultMaxBytes is the size at which a file is rotated.
	DefaultMaxBytes = 64 << 20
	// Unless the user sets Keep, there are at most defaultKeep rotated files, and each stays for defaultKeepDays.
	defaultKeep     = 8
	defaultKeepDays = 90
)

// Options are the defaults where they are zero.
type Options struct {
	MaxBytes int64
	// The oldest of more than Keep rotated files is deleted, once its last record is KeepDays old.
	// KeepDays has a default only while Keep is zero.
	Keep, KeepDays int
	// MyText records what the user's own commands type, and not only its length.
	MyText   bool
	Redactor *redact.Redactor
}

// Log is safe for concurrent use, also by several processes.
type Log struct {
	dir, path string
	options   atomic.Pointer[Options]

	// syncing is taken before mu. Appends do not wait for the disk.
	syncing sync.Mutex

	torn, deletedRecent, full atomic.Bool

	mu   sync.Mutex
	file *os.File
	info fs.FileInfo
	// size is where the file ended when head was its last line.
	size int64
	head head
	// origin is copied from the last record into those that the log writes itself.
	origin Origin
	// syncTimer is set while there are records that no sync has begun for.
	syncTimer *time.Timer
	// syncErr is a sync's failure, which lasts until the file from the offset synced on is stored after all.
	syncErr  error
	synced   int64
	closed   bool
	toolRoom toolRoom
}

// Open creates or continues the log in dir.
func Open(dir string, options Options) (*Log, error) {
	l := &Log{dir: dir, path: filepath.Join(dir, FileName)}
	l.Configure(options)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, l.explain(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.acquireLocked(); err != nil {
		l.closed = true
		return nil, l.explain(errors.Join(err, l.releaseLocked()))
	}
	unlock(l.file)
	return l, nil
}

// Configure sets the options for the records to come.
func (l *Log) Configure(options Options) {
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	if options.Keep == 0 {
		options.Keep = defaultKeep
		options.KeepDays = cmp.Or(options.KeepDays, defaultKeepDays)
	}
	l.options.Store(&options)
}

func (l *Log) explain(err error) error {
	if err == nil || errors.Is(err, ErrFull) {
		return err
	}
	return fault.New(fmt.Sprintf("check that %s is a file that you can write, on a disk with room", l.path),
		"cannot write the audit log: %w", err)
}

// Torn reports whether the log was found to end in part of a line, which is now removed and on record.
func (l *Log) Torn() bool { return l.torn.Load() }

// Append redacts and writes a record. If it returns nil the record is in the file
// that the log's name leads to, and will be on disk within a second.
//
// A log that is full still takes the user's own acts, and one more file's worth of other records: the denials,
// and what came of earlier requests.
func (l *Log) Append(r Record) error {
	if r.Caller == User {
		return l.append(r, math.MaxInt64)
	}
	return l.append(r, 2)
}

// AppendAllowance is Append for a request of the host's that can still be refused. A full log fails it with ErrFull.
func (l *Log) AppendAllowance(r Record) error { return l.append(r, 1) }

func (l *Log) append(r Record, stretch int64) error {
	options := l.options.Load()
	redactor := options.Redactor
	if r.Caller == User && !options.MyText {
		redactor = redactor.TypedByLength()
	}
	fields := r.fields(redactor)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.origin = r.Origin
	return l.explain(l.appendLocked(fields, stretch))
}

func (l *Log) appendLocked(fields []byte, stretch int64) error {
	if l.closed {
		return fs.ErrClosed
	}
	if err := l.repairLocked(); err != nil {
		return err
	}
	if err := l.acquireLocked(); err != nil {
		return err
	}
	if err := l.makeRoomLocked(stretch); err != nil {
		return err
	}
	defer unlock(l.file)
	return l.writeLocked(fields)
}

func (l *Log) writeLocked(fields []byte) error {
	if len(fields) <= len("{}") {
		return errors.New("the record is empty")
	}
	line, next := l.head.extend(time.Now(), fields)
	if _, err := l.file.Write(line); err != nil {
		// If this fails too, the next append finds a torn line.
		_ = l.file.Truncate(l.size)
		return err
	}
	l.head = next
	l.size += int64(len(line))
	if l.syncTimer == nil {
		l.syncTimer = time.AfterFunc(syncDelay, l.flush)
	}
	return nil
}

func (l *Log) noteLocked(r Record) error {
	r.Event = Lifecycle
	r.Workspace = filepath.Base(l.dir)
	r.Origin = l.origin
	return l.writeLocked(r.fields(l.options.Load().Redactor))
}

// acquireLocked locks the file that has the log's name now, and finds the end of its chain.
func (l *Log) acquireLocked() error {
	const tries = 16
	for range tries {
		if l.file == nil {
			if err := l.openLocked(); err != nil {
				return err
			}
		}
		if err := lock(l.file, syscall.LOCK_EX); err != nil {
			return err
		}
		named, err := os.Lstat(l.path)
		if err != nil || !os.SameFile(named, l.info) {
			if err := l.releaseLocked(); err != nil {
				return err
			}
			continue
		}
		if named.Size() != l.size {
			err = l.readEndLocked(named.Size())
		}
		if err != nil {
			l.size = -1
			unlock(l.file)
		}
		return err
	}
	return fmt.Errorf("%s keeps being replaced", l.path)
}

func (l *Log) openLocked() error {
	file, info, err := openRegular(l.path, os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return err
	}
	if info.Mode().Perm() != 0o600 {
		if err := file.Chmod(0o600); err != nil {
			file.Close()
			return err
		}
	}
	l.file, l.info = file, info
	l.size = -1
	l.synced = 0
	return nil
}

// releaseLocked syncs and closes the file, which also unlocks it.
func (l *Log) releaseLocked() error {
	if l.file == nil {
		return nil
	}
	file := l.file
	l.file = nil
	if l.syncTimer != nil {
		l.syncTimer.Stop()
		l.syncTimer = nil
	}
	if err := file.Sync(); err != nil {
		l.syncErr = err
	}
	return errors.Join(l.syncErr, file.Close())
}

// readEndLocked reads the end of a file that is new to us, or that another process has written to.
func (l *Log) readEndLocked(size int64) error {
	var found tail
	if err := backwards(l.file, size, found.visit); err != nil {
		return err
	}
	l.size = size
	fragment := size - found.whole
	switch {
	case found.unterminated:
		if _, err := l.file.WriteString("\n"); err != nil {
			return err
		}
		l.size++
		fragment = 0
	case fragment > 0:
		if err := l.file.Truncate(found.whole); err != nil {
			return err
		}
		l.size = found.whole
		l.torn.Store(true)
	}
	// The chain never goes back, so that Verify sees records that were removed.
	if found.head.seq > l.head.seq {
		l.head = found.head
	}
	if l.size == 0 {
		if err := l.continueChainLocked(); err != nil {
			return err
		}
	}
	if fragment > 0 {
		return l.noteLocked(Record{What: torn, Detail: fmt.Sprintf("removed %d bytes of a record that was never finished", fragment)})
	}
	return nil
}

// tail collects the end of a file from backwards.
type tail struct {
	head    head
	written time.Time
	// whole is the offset after the last newline.
	whole int64
	// unterminated is set if what follows it is a record that lacks only its newline.
	unterminated bool
	started      bool
}

func (t *tail) visit(line []byte, offset int64) bool {
	if !t.started {
		t.started = true
		t.whole = offset
		t.unterminated = intact(line)
		if !t.unterminated {
			return true
		}
	}
	_, seq, ok := parseStart(line)
	if ok {
		t.head = head{seq: seq, hash: sha256.Sum256(line)}
		_ = t.written.UnmarshalText(member(line[:min(len(line), startLength)], timeKey))
	}
	return !ok
}
