package audit

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
)

const (
	// DefaultMaxBytes is the size at which a file is rotated.
	DefaultMaxBytes = 64 << 20
	// DefaultKeep is how many rotated files are kept.
	DefaultKeep = 8
	// syncDelay leaves half of the promised second for the disk.
	syncDelay = 500 * time.Millisecond
)

// Options are the defaults where they are zero.
type Options struct {
	MaxBytes int64
	Keep     int
	Redactor *redact.Redactor
}

// Log is safe for concurrent use, also by several processes.
type Log struct {
	dir, path string
	options   Options

	// syncing is taken before mu. Appends do not wait for the disk.
	syncing sync.Mutex

	mu   sync.Mutex
	file *os.File
	info fs.FileInfo
	// size is where the file ended when head was its last line.
	size int64
	head head
	// pending is set while there are records that no sync has begun for.
	pending *time.Timer
	// lost is a sync's failure that no caller has been told of.
	lost   error
	torn   bool
	closed bool
}

// Open creates or continues the log in dir.
func Open(dir string, options Options) (*Log, error) {
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	options.Keep = cmp.Or(options.Keep, DefaultKeep)
	l := &Log{dir: dir, path: filepath.Join(dir, FileName), options: options}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, l.explain(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.acquire(); err != nil {
		l.closed = true
		return nil, l.explain(errors.Join(err, l.release()))
	}
	unlock(l.file)
	return l, nil
}

func (l *Log) explain(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fmt.Sprintf("check that %s is a file that you can write, on a disk with room", l.path),
		"cannot write the audit log: %w", err)
}

// Torn reports whether the log was found to end in part of a line, which is now removed and on record.
func (l *Log) Torn() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.torn
}

// Append redacts and writes a record. If it returns nil the record is in the file
// that the log's name leads to, and will be on disk within a second.
func (l *Log) Append(r Record) error {
	fields := r.fields(l.options.Redactor)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.explain(l.append(fields))
}

func (l *Log) append(fields []byte) error {
	if l.closed {
		return fs.ErrClosed
	}
	if err := l.lost; err != nil {
		l.lost = nil
		return err
	}
	if err := l.acquire(); err != nil {
		return err
	}
	if l.size >= l.options.MaxBytes {
		if err := l.rotate(); err != nil {
			return err
		}
	}
	defer unlock(l.file)
	return l.write(fields)
}

func (l *Log) write(fields []byte) error {
	if len(fields) <= len("{}") {
		return errors.New("the record is empty")
	}
	line, next := l.head.extend(time.Now(), fields)
	if _, err := l.file.Write(line); err != nil {
		// If this fails too, the next append finds a torn line.
		_ = l.file.Truncate(l.size)
		return err
	}
	l.head, l.size = next, l.size+int64(len(line))
	if l.pending == nil {
		l.pending = time.AfterFunc(syncDelay, l.flush)
	}
	return nil
}

func (l *Log) note(what, detail string) error {
	r := Record{Event: Lifecycle, Workspace: filepath.Base(l.dir), What: what, Detail: detail}
	return l.write(r.fields(nil))
}

// acquire locks the file that has the log's name now, and finds the end of its chain.
func (l *Log) acquire() error {
	const tries = 16
	for range tries {
		if l.file == nil {
			if err := l.open(); err != nil {
				return err
			}
		}
		if err := lock(l.file, syscall.LOCK_EX); err != nil {
			return err
		}
		named, err := os.Lstat(l.path)
		if err != nil || !os.SameFile(named, l.info) {
			if err := l.release(); err != nil {
				return err
			}
			continue
		}
		if named.Size() != l.size {
			if err = l.catchUp(named.Size()); err != nil {
				l.size = -1
				unlock(l.file)
			}
		}
		return err
	}
	return fmt.Errorf("%s keeps being replaced", l.path)
}

func (l *Log) open() error {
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
	l.file, l.info, l.size = file, info, -1
	return nil
}

// release syncs and closes the file, which also unlocks it.
func (l *Log) release() error {
	if l.file == nil {
		return nil
	}
	file := l.file
	l.file = nil
	if l.pending != nil {
		l.pending.Stop()
		l.pending = nil
	}
	return errors.Join(file.Sync(), file.Close())
}

// catchUp reads the end of a file that is new to us, or that another process has written to.
func (l *Log) catchUp(size int64) error {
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
		l.size, fragment = size+1, 0
	case fragment > 0:
		if err := l.file.Truncate(found.whole); err != nil {
			return err
		}
		l.size, l.torn = found.whole, true
	}
	// A file that has lost records does not take the chain back with it, so that Verify sees the gap.
	if found.head.seq > l.head.seq {
		l.head = found.head
	}
	if l.size == 0 {
		if err := l.begin(); err != nil {
			return err
		}
	}
	if fragment > 0 {
		return l.note(torn, fmt.Sprintf("removed %d bytes of a record that was never finished", fragment))
	}
	return nil
}

// begin carries the chain of the last rotated file into an empty one.
func (l *Log) begin() error {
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
	if err := l.note(rotated, "continues "+filepath.Base(last)); err != nil {
		return err
	}
	for _, number := range numbers[:max(0, len(numbers)-l.options.Keep)] {
		_ = os.Remove(rotatedPath(l.dir, number)) // the next rotation tries again
	}
	return nil
}

// tail collects the end of a file from backwards.
type tail struct {
	head head
	// whole is the offset after the last newline.
	whole int64
	// unterminated is set if what follows it is a record that lacks only its newline.
	unterminated bool
	started      bool
}

func (t *tail) visit(line []byte, offset int64) bool {
	if !t.started {
		t.started, t.whole, t.unterminated = true, offset, intact(line)
		if !t.unterminated {
			return true
		}
	}
	_, seq, ok := opening(line)
	if ok {
		t.head = head{seq: seq, hash: sha256.Sum256(line)}
	}
	return !ok
}

// rotate is called with the file locked, and returns nil with its successor locked.
func (l *Log) rotate() error {
	numbers, err := rotatedNumbers(l.dir)
	if err == nil {
		next := 1
		if len(numbers) > 0 {
			next = numbers[len(numbers)-1] + 1
		}
		err = os.Rename(l.path, rotatedPath(l.dir, next))
	}
	if err := errors.Join(err, l.release()); err != nil {
		return err
	}
	return l.acquire()
}

// Sync returns when every record appended so far is on disk.
func (l *Log) Sync() error {
	l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.lost
	l.lost = nil
	return l.explain(err)
}

func (l *Log) flush() {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	file, pending := l.file, l.pending
	l.pending = nil
	l.mu.Unlock()
	if pending == nil {
		return
	}
	pending.Stop()
	// A file that has been closed since was synced first.
	if err := file.Sync(); err != nil && !errors.Is(err, fs.ErrClosed) {
		l.mu.Lock()
		l.lost = err
		l.mu.Unlock()
	}
}

// Close syncs the log. It may be called again.
func (l *Log) Close() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	err := errors.Join(l.lost, l.release())
	l.closed, l.lost = true, nil
	return l.explain(err)
}
