package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// cursor reads a log's lines in order, across rotations, while it is being written.
type cursor struct {
	dir string
	// lastRotated is the number of the last rotated file that was opened.
	lastRotated int

	file *os.File
	info fs.FileInfo
	// path and line say where the last line came from.
	path string
	line int
	// offset is where unread starts in the file; unread is part of buffer.
	offset         int64
	buffer, unread []byte
	// skipping is set inside a line that is too long to be a record.
	skipping bool
	// torn is set if the last line given had no newline, or if the log ends in such a line.
	torn bool
}

func (c *cursor) where() string { return fmt.Sprintf("%s line %d", c.path, c.line) }

func (c *cursor) close() { c.file.Close() }

// next returns a line that is valid until the next call, or io.EOF if there is none yet.
func (c *cursor) next() ([]byte, error) {
	if line, ok := c.buffered(); ok {
		return line, nil
	}
	for {
		if c.file != nil {
			// Checked first: a file that was renamed gets no more records.
			named, err := os.Lstat(filepath.Join(c.dir, FileName))
			live := err == nil && os.SameFile(named, c.info)
			if line, err := c.read(); !errors.Is(err, io.EOF) || live {
				return line, err
			}
			if fragment := c.unread; len(fragment) > 0 {
				c.take(len(fragment))
				c.line++
				return fragment, nil
			}
		}
		if err := c.advance(); err != nil {
			return nil, err
		}
	}
}

// buffered returns a line that has been read already, which takes no system call.
func (c *cursor) buffered() ([]byte, bool) {
	for {
		end := bytes.IndexByte(c.unread, '\n')
		if end < 0 {
			return nil, false
		}
		line := c.take(end + 1)[:end]
		if !c.skipping {
			c.line++
			return line, true
		}
		c.skipping = false
	}
}

func (c *cursor) take(n int) []byte {
	taken := c.unread[:n]
	c.unread = c.unread[n:]
	c.offset += int64(n)
	return taken
}

// read goes back to the start of an unfinished line, because a writer may have replaced it.
func (c *cursor) read() ([]byte, error) {
	c.torn = false
	for {
		// With the lock no record is seen half written. A stuck writer does not stop a reader.
		_ = lock(c.file, syscall.LOCK_SH)
		n, err := c.file.ReadAt(c.buffer, c.offset)
		unlock(c.file)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		start := c.offset
		c.unread = c.buffer[:n]
		if line, ok := c.buffered(); ok {
			return line, nil
		}
		switch {
		case c.offset > start:
		case n < len(c.buffer):
			c.torn = n > 0
			return nil, io.EOF
		case n < maxLine:
			c.buffer = make([]byte, 2*n)
		case c.skipping:
			c.take(n)
		default:
			c.skipping = true
			c.line++
			return c.take(n), nil
		}
	}
}

// advance opens the file after the current one.
func (c *cursor) advance() error {
	// The live file is opened before the others are listed, so that a rotation in between skips none.
	path := filepath.Join(c.dir, FileName)
	file, info, openErr := openRegular(path, os.O_RDONLY)
	numbers, err := rotatedNumbers(c.dir)
	if err != nil {
		file.Close()
		return err
	}
	for _, number := range numbers {
		if number <= c.lastRotated {
			continue
		}
		c.lastRotated = number
		older, olderInfo, err := openRegular(rotatedPath(c.dir, number), os.O_RDONLY)
		if errors.Is(err, fs.ErrNotExist) || err == nil && c.file != nil && os.SameFile(olderInfo, c.info) {
			older.Close() // The file has been deleted, or we read it while it was the live one.
			continue
		}
		file.Close()
		file, info, openErr = older, olderInfo, err
		path = rotatedPath(c.dir, number)
		break
	}
	if errors.Is(openErr, fs.ErrNotExist) {
		return io.EOF
	} else if openErr != nil {
		return openErr
	}
	c.close()
	if c.buffer == nil {
		c.buffer = make([]byte, 128<<10)
	}
	*c = cursor{dir: c.dir, lastRotated: c.lastRotated, file: file, info: info, path: path, buffer: c.buffer}
	return nil
}
