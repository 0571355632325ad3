package transcript

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"tethermux/internal/shared/agent"
)

// sliceBytes is about how much of one file is read before the others get a turn.
const sliceBytes = 128 << 10

// file is one transcript, and how far it has been read.
type file struct {
	Path   string `json:"path"`
	Inode  uint64 `json:"inode"`
	Offset int64  `json:"offset"`
	// A record from before Since is of an earlier run if it is in the Earlier bytes that were there when the file was found,
	// or comes before this run has Begun to write its own: a forked conversation starts with a copy of its history.
	// Later ones count whatever their time, since a clock may be set back.
	Since   time.Time `json:"since"`
	Earlier int64     `json:"earlier"`
	Begun   bool      `json:"begun,omitempty"`
	// Latest is the time of the newest record so far.
	Latest time.Time `json:"latest"`

	// scanned is the size up to which no further line has ended.
	scanned int64
	grew    time.Time
	// troubled is set once a problem with the file has been reported.
	troubled bool
}

// read gives visit the records in the next slice of the file, and reports whether more are waiting.
// It goes on after a line that is no record, and then returns an error for it.
func (f *file) read(lines *lineReader, visit func(r *agent.Record, earlier bool)) (more bool, err error) {
	// Most looks end here, with one system call.
	info, err := os.Stat(f.Path)
	if err != nil || inode(info) == f.Inode && info.Size() == max(f.Offset, f.scanned) && info.Mode().IsRegular() {
		return false, err
	}
	opened, size, err := f.open()
	if err != nil {
		return false, err
	}
	defer opened.Close()
	f.grew = time.Now()
	// A long line that is still being written is decoded once, when it has its end.
	if f.scanned > f.Offset && !hasNewline(lines, opened, f.scanned, size) {
		f.scanned = size
		return false, nil
	}
	f.scanned = 0
	lines.seek(opened, f.Offset, size)
	var malformed error
	for limit := f.Offset + sliceBytes; f.Offset < limit; {
		line, n, err := lines.next()
		if errors.Is(err, io.EOF) {
			f.scanned = f.Offset + n
			return false, malformed
		} else if err != nil {
			return false, err
		}
		if !f.take(line, visit) {
			malformed = fmt.Errorf("%s has a line at byte %d that is not a record", f.Path, f.Offset)
		}
		f.Offset += n
	}
	return true, malformed
}

// take reports false for a line that may tell of a call and cannot be decoded.
func (f *file) take(line []byte, visit func(r *agent.Record, earlier bool)) bool {
	if !agent.MayTellOfWork(line) {
		return true
	}
	var r agent.Record
	err := json.Unmarshal(line, &r)
	// A member of another type than expected stays empty, as in a kind of record that is not known.
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		return false
	}
	old := !r.Time.IsZero() && r.Time.Before(f.Since)
	visit(&r, old && (f.Offset < f.Earlier || !f.Begun))
	f.Begun = f.Begun || !old && r.IsMessage()
	if r.Time.After(f.Latest) && r.Time.Before(time.Now()) {
		f.Latest = r.Time
	}
	return true
}

// open starts again at the top of a file that is new, or was replaced or cut. An agent may have put a pipe
// in the file's place, so opening it does not wait.
func (f *file) open() (*os.File, int64, error) {
	opened, err := os.OpenFile(f.Path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := opened.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", f.Path)
	}
	if err != nil {
		opened.Close()
		return nil, 0, err
	}
	if inode(info) != f.Inode || info.Size() < f.scanned || !startsLine(opened, f.Offset) {
		f.Inode = inode(info)
		f.Offset, f.scanned = 0, 0
		f.Earlier = info.Size()
		if f.Latest.After(f.Since) {
			f.Since = f.Latest
		}
	}
	return opened, info.Size(), nil
}

// behind returns how many bytes of the file have not been looked at.
func (f *file) behind() int64 {
	info, err := os.Stat(f.Path)
	if err != nil {
		return 0
	}
	return max(info.Size()-max(f.Offset, f.scanned), 0)
}

func inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

func startsLine(file io.ReaderAt, offset int64) bool {
	var before [1]byte
	_, _ = file.ReadAt(before[:], offset-1) // a file that has shrunk has nothing there
	return offset == 0 || before[0] == '\n'
}

func hasNewline(lines *lineReader, file io.ReaderAt, from, end int64) bool {
	lines.seek(file, from, end)
	_, _, err := lines.next()
	return err == nil
}
