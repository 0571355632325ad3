package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// FileName is the file that is being written. Full ones become audit.1.jsonl, audit.2.jsonl and so on.
const FileName = "audit.jsonl"

// maxLine is far more than a record can have: its few long fields are cut to redact.Limit,
// and escapes make a byte at most six.
const maxLine = 4 << 20

func rotatedPath(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf("audit.%d.jsonl", number))
}

// rotatedNumbers lists the full files, oldest first.
func rotatedNumbers(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	var numbers []int
	for _, entry := range entries {
		digits := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), "audit."), ".jsonl")
		if n, err := strconv.Atoi(digits); err == nil && n > 0 && filepath.Base(rotatedPath(dir, n)) == entry.Name() {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// Exists reports whether dir holds a log.
func Exists(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, FileName)); err == nil {
		return true
	}
	numbers, _ := rotatedNumbers(dir)
	return len(numbers) > 0
}

// openRegular does not follow a symlink, and does not wait on a pipe.
func openRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, flag|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if errors.Is(err, syscall.ELOOP) {
		return nil, nil, fmt.Errorf("%s is a symbolic link", path)
	} else if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// lock keeps out other processes: two proxies overlap when one takes over from the other.
// It gives up on one that was stopped while it held the lock.
func lock(file *os.File, how int) error {
	const timeout = 2 * time.Second
	for start := time.Now(); ; time.Sleep(200 * time.Microsecond) {
		switch err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); {
		case errors.Is(err, syscall.ENOLCK), errors.Is(err, errors.ErrUnsupported):
			return nil // Some network file systems have no locks.
		case !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR):
			return err
		case time.Since(start) > timeout:
			return fmt.Errorf("another process keeps %s locked", file.Name())
		}
	}
}

// Claim is held by whoever records a host's entries in dir, until the file is closed. Proxies share it, since a daemon
// serves one at a time. One who reads a journal unknown to its daemon needs it alone, or entries would be recorded twice.
func Claim(dir string, alone bool) (*os.File, error) {
	file, _, err := openRegular(filepath.Join(dir, "audit.lock"), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	how := syscall.LOCK_SH
	if alone {
		how = syscall.LOCK_EX
	}
	if err := lock(file, how); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func unlock(file *os.File) { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }

// backwards calls visit with each line before an offset, last first, until it returns false.
// The first is what follows the last newline, so it is empty unless that line is torn.
// Of a line that is too long to be a record, only the start is given.
func backwards(file io.ReaderAt, end int64, visit func(line []byte, offset int64) bool) error {
	var held []byte // These are the bytes from end on that have not been visited.
	for {
		if i := bytes.LastIndexByte(held, '\n'); i >= 0 {
			if !visit(held[i+1:], end+int64(i)+1) {
				return nil
			}
			held = held[:i]
			continue
		}
		if end == 0 {
			visit(held, 0)
			return nil
		}
		held = held[:min(len(held), maxLine)]
		size := min(end, int64(max(len(held), 32<<10)))
		end -= size
		block := make([]byte, size, int(size)+len(held))
		if _, err := file.ReadAt(block, end); err != nil {
			return err
		}
		held = append(block, held...)
	}
}

func backwardsIn(path string, visit func(line []byte, offset int64) bool) error {
	file, info, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return backwards(file, info.Size(), visit)
}
