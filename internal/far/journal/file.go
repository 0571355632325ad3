package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"tethermux/internal/shared/wire"
)

const syncDelay = 500 * time.Millisecond

// file is a journal on disk: a header, and then entries.
type file struct {
	// paths are the places for it, best first, and path is where it is now, if anywhere.
	paths  []string
	path   string
	header func() wire.Welcome
	// open is nil until the first append, and after a close.
	open *os.File
	size int64
	// generation counts the closes, after which an offset in the file means nothing.
	generation int
	syncDue    time.Time
	// finished is set once the workspace has ended. A later append would start the file anew, and so lose what it holds.
	finished bool
}

// append writes all of the entries or none. A file that has no room, or was removed, is written anew where that works.
func (f *file) append(entries []wire.Entry) error {
	if f.finished {
		return errors.New("the workspace has ended")
	}
	var data []byte
	for _, e := range entries {
		data = entryRecord(e).append(data)
	}
	if f.open != nil && f.size > maxSize {
		return fmt.Errorf("%s is full", f.path)
	}
	extended := f.extend(data)
	if !extended {
		if err := f.rewrite(data); err != nil {
			return err
		}
	}
	if open := f.open; time.Now().After(f.syncDue) {
		f.syncDue = time.Now().Add(syncDelay)
		time.AfterFunc(syncDelay, func() { _ = open.Sync() }) // the entries stand either way
	}
	return nil
}

func (f *file) extend(entries []byte) bool {
	if f.open == nil || f.removed() {
		return false
	}
	if _, err := f.open.Write(entries); err != nil {
		_ = f.open.Truncate(f.size) // a torn entry is skipped when the file is read
		return false
	}
	f.size += int64(len(entries))
	return true
}

func (f *file) removed() bool {
	_, err := os.Lstat(f.path)
	return errors.Is(err, fs.ErrNotExist)
}

// rewrite puts what the file holds, and then more entries, in the first place that takes them.
func (f *file) rewrite(entries []byte) (first error) {
	for _, path := range f.paths {
		var start io.Reader = io.NewSectionReader(f.open, 0, f.size)
		if f.open == nil {
			start = bytes.NewReader(headerRecord(f.header()).append(nil))
		}
		open, size, err := create(path, io.MultiReader(start, bytes.NewReader(entries)))
		if err != nil {
			first = cmp.Or(first, err)
			continue
		}
		if f.path != path {
			os.Remove(f.path)
		}
		f.open.Close()
		f.open = open
		f.path = path
		f.size = size
		f.syncDue = time.Time{}
		return nil
	}
	return first
}

func create(path string, content io.Reader) (*os.File, int64, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, 0, err
	}
	open, err := os.OpenFile(path+".new", os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, 0, err
	}
	size, err := io.Copy(open, content)
	if err == nil {
		err = os.Rename(open.Name(), path)
	}
	if err != nil {
		open.Close()
		os.Remove(open.Name())
	}
	return open, size, err
}

func (f *file) remove() {
	f.close()
	os.Remove(f.path)
}

func (f *file) close() {
	if f.open != nil {
		_ = f.open.Sync() // the entries stand either way
		f.open.Close()
		f.open = nil
		f.generation++
		f.syncDue = time.Time{}
	}
}
