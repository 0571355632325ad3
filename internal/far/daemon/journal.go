package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// maxJournal is the size at which a journal takes no more, and changes are refused.
	maxJournal = 128 << 20
	syncDelay  = 500 * time.Millisecond
)

var errJournalFull = errors.New("it is full")

// journal keeps the entries that no proxy has acknowledged: in memory while there is a link, else
// redacted in a file. The file is a KindRemains frame, which has the version, and then entries.
type journal struct {
	path     string
	redactor *redact.Redactor
	header   func() wire.Frame

	memory []wire.Entry
	bytes  int
	// stored is the highest number in the file, or 0 if there is none.
	stored  uint64
	file    *os.File
	size    int64
	syncDue time.Time
}

func weight(e wire.Entry) int {
	n := 200 + len(e.Line) + len(e.Detail)
	for _, word := range e.Argv {
		n += len(word)
	}
	return n
}

func (j *journal) remember(e wire.Entry) {
	j.memory = append(j.memory, e)
	j.bytes += weight(e)
}

// acknowledge forgets the entries up to a number.
func (j *journal) acknowledge(number uint64) {
	for len(j.memory) > 0 && j.memory[0].Number <= number {
		j.bytes -= weight(j.memory[0])
		j.memory[0] = wire.Entry{}
		j.memory = j.memory[1:]
	}
	if j.stored != 0 && j.stored <= number {
		os.Remove(j.path)
		j.stored = 0
	}
}

// store puts what is in memory on disk, with any further entries. If that fails, nothing changes.
func (j *journal) store(more ...wire.Entry) error {
	entries := slices.Concat(j.memory, more)
	if len(entries) == 0 {
		return nil
	}
	var data []byte
	for _, e := range entries {
		data = j.redacted(e).Frame().Append(data)
	}
	var err error
	if j.file == nil {
		err = j.create(data)
	} else {
		err = j.extend(data)
	}
	if err != nil {
		return fmt.Errorf("the journal %s cannot be written: %w", j.path, err)
	}
	j.memory, j.bytes, j.stored = nil, 0, entries[len(entries)-1].Number
	if file := j.file; time.Now().After(j.syncDue) {
		j.syncDue = time.Now().Add(syncDelay)
		time.AfterFunc(syncDelay, func() { _ = file.Sync() }) // the entries stand either way
	}
	return nil
}

func (j *journal) create(entries []byte) error {
	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(j.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	data := append(j.header().Append(nil), entries...)
	if _, err = file.Write(data); err == nil {
		err = os.Rename(file.Name(), j.path)
	}
	if err != nil {
		file.Close()
		os.Remove(file.Name())
		return err
	}
	j.file, j.size = file, int64(len(data))
	return nil
}

func (j *journal) extend(entries []byte) error {
	if j.size > maxJournal {
		return errJournalFull
	}
	if _, err := j.file.Write(entries); err != nil {
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.size += int64(len(entries))
	return nil
}

// load brings the file's entries back into memory. The file stays until they are acknowledged.
func (j *journal) load() {
	if j.file == nil {
		return
	}
	j.close()
	unstored := j.memory
	j.memory, j.bytes = nil, 0
	for _, f := range readJournal(j.path) {
		if e, err := wire.ParseEntry(f); f.Kind == wire.KindEntry && err == nil {
			j.remember(e)
		}
	}
	for _, e := range unstored {
		j.remember(e)
	}
}

func (j *journal) close() {
	if j.file != nil {
		_ = j.file.Sync() // the entries stand either way
		j.file.Close()
		j.file, j.syncDue = nil, time.Time{}
	}
}

// redacted gives an entry the form in which it may be stored, which its Time marks.
func (j *journal) redacted(e wire.Entry) wire.Entry {
	if !e.Time.IsZero() {
		return e
	}
	e.Time, e.Argv, e.Detail = e.Made.UTC(), j.redactor.Argv(e.Argv), j.redactor.Text(e.Detail)
	e.RequestID = j.redactor.Text(e.RequestID)
	if len(e.Line) > 0 {
		e.Line = relay.Encode(j.redactor.Request(relay.Decode(e.Line)))
	}
	return e
}

// readJournal returns the frames of a journal, up to one that a crash has torn.
func readJournal(path string) (frames []wire.Frame) {
	data, _ := os.ReadFile(path) // one that is gone holds nothing
	for r := bytes.NewReader(data); ; {
		f, err := wire.ReadFrame(r, nil)
		if err != nil {
			return frames
		}
		frames = append(frames, f)
	}
}
