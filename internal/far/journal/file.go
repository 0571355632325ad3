package journal

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"time"

	"tethermux/internal/shared/wire"
)

const syncDelay = 500 * time.Millisecond

// file is a journal on disk: a KindRemains frame, which has the version, and then entries.
type file struct {
	path   string
	header func() wire.Frame
	// open is nil until the first append, and after a load.
	open    *os.File
	size    int64
	syncDue time.Time
}

// append writes all of the entries or none.
func (f *file) append(entries []wire.Entry) error {
	var data []byte
	for _, e := range entries {
		data = e.Frame().Append(data)
	}
	write := f.extend
	if f.open == nil {
		write = f.create
	}
	if err := write(data); err != nil {
		return err
	}
	if open := f.open; time.Now().After(f.syncDue) {
		f.syncDue = time.Now().Add(syncDelay)
		time.AfterFunc(syncDelay, func() { _ = open.Sync() }) // the entries stand either way
	}
	return nil
}

func (f *file) create(entries []byte) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	open, err := os.OpenFile(f.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	data := append(f.header().Append(nil), entries...)
	_, err = open.Write(data)
	if err == nil {
		err = os.Rename(open.Name(), f.path)
	}
	if err != nil {
		open.Close()
		os.Remove(open.Name())
		return err
	}
	f.open = open
	f.size = int64(len(data))
	return nil
}

func (f *file) extend(entries []byte) error {
	if f.size > maxSize {
		return errFull
	}
	if _, err := f.open.Write(entries); err != nil {
		return errors.Join(err, f.open.Truncate(f.size))
	}
	f.size += int64(len(entries))
	return nil
}

// load returns what was appended since the last load. The next append replaces the file.
func (f *file) load() (entries []wire.Entry) {
	if f.open == nil {
		return nil
	}
	f.close()
	for _, frame := range Read(f.path) {
		if e, err := wire.ParseEntry(frame); frame.Kind == wire.KindEntry && err == nil {
			entries = append(entries, e)
		}
	}
	return entries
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
		f.syncDue = time.Time{}
	}
}

// Read returns the frames of a journal, up to one that a crash has torn. One that is gone has none.
func Read(path string) (frames []wire.Frame) {
	open, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer open.Close()
	for r := bufio.NewReader(open); ; {
		f, err := wire.ReadFrame(r, nil)
		if err != nil {
			return frames
		}
		frames = append(frames, f)
	}
}
