// Package journal numbers a daemon's entries, and keeps those that no proxy has acknowledged:
// in memory while a proxy takes them as they come, and otherwise redacted in a file.
package journal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/saved"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// maxSize is the size at which a journal takes no more, and changes are refused.
	maxSize = 128 << 20
	// maxArgv is the size from which an entry's argv is cut.
	maxArgv = 256 << 10
	// writeTimeout is how long Sync waits for the disk.
	writeTimeout = 5 * time.Second
)

var (
	errStalled = errors.New("the journal's disk does not answer")
	errBacklog = errors.New("the user's machine has stopped collecting the journal")
)

// Journal is safe for concurrent use. Only Sync, Close and a Reader wait for the disk.
type Journal struct {
	// Panicked, if it is set before the first entry, is called from the deferred function that recovered.
	Panicked func(what string, value any)

	// Store, if it is set before the first entry, keeps what is in memory for the next daemon.
	Store *saved.Store

	// disk guards file, and is taken before mu.
	disk sync.Mutex
	file file

	mu       sync.Mutex
	changed  sync.Cond
	redactor *redact.Redactor
	policy   string
	// spooling is set while new entries go to the file.
	spooling bool
	memory   []wire.Entry
	bytes    int
	// unsaved are the changes to memory that wait for the next commit.
	unsaved []saved.Change
	// last is the number of the last entry, and stored that of the last in the file, or 0.
	last, acknowledged, stored uint64
	// storedBytes is the size of the file.
	storedBytes int64
	// appended tells readers of each new entry.
	appended syncutil.Broadcast
	// dirty is set while the writer has more to do, and writing while it runs.
	dirty, writing bool
	// writes counts the writer's tries, and failure is the result of the last.
	writes  int
	failure error
}

// New returns an empty journal, whose file goes to the first of paths that has room. Header returns
// the workspace as it was before the entries that are not acknowledged; it is called with no lock held but that of the disk.
func New(paths []string, header func() wire.Welcome) *Journal {
	j := &Journal{file: file{paths: paths, header: header}}
	j.changed.L = &j.mu
	return j
}

// Last returns the number of the last entry so far.
func (j *Journal) Last() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.last
}

// Size returns about how many bytes the entries take that no proxy has acknowledged.
func (j *Journal) Size() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.storedBytes + int64(j.bytes)
}

// SetPolicy sets the policy that entries name from now on.
func (j *Journal) SetPolicy(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.policy = id
}

// SetRedactor sets how entries are redacted from now on.
func (j *Journal) SetRedactor(redactor *redact.Redactor) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.redactor = redactor
}

func (j *Journal) numberLocked(e wire.Entry) wire.Entry {
	j.last++
	e.Number = j.last
	e.Made = time.Now()
	e.Policy = j.policy
	if size(e)-len(e.Line) > maxArgv {
		e.Argv = j.redactor.Argv(e.Argv)
		e.Detail = j.redactor.Text(e.Detail)
	}
	return e
}

// Append numbers an entry and keeps it. It is saved, in one step with the other changes, before anyone can read it.
func (j *Journal) Append(e wire.Entry, others ...saved.Change) (number uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	defer j.commitLocked(others)
	return j.appendLocked(e)
}

// AppendAll is Append for several entries.
func (j *Journal) AppendAll(entries []wire.Entry, others ...saved.Change) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range entries {
		j.appendLocked(e)
	}
	j.commitLocked(others)
}

func (j *Journal) appendLocked(e wire.Entry) (number uint64) {
	e = j.numberLocked(e)
	if j.bytes > 2*maxSize {
		return e.Number // Sync has long been failing, so no change is made that this would have told of.
	}
	j.memory = append(j.memory, e)
	j.bytes += size(e)
	j.keepLocked(e)
	j.appended.Notify()
	if j.spooling {
		j.wakeWriterLocked()
	}
	return e.Number
}

// Replace changes an entry that is still in memory, for whoever reads it later.
func (j *Journal) Replace(e wire.Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if at, found := j.findLocked(e.Number); found {
		e.Made, e.Policy = j.memory[at].Made, j.memory[at].Policy
		j.bytes += size(e) - size(j.memory[at])
		j.memory[at] = e
		j.keepLocked(e)
	}
}

func (j *Journal) findLocked(number uint64) (at int, found bool) {
	return slices.BinarySearchFunc(j.memory, number, func(e wire.Entry, n uint64) int { return cmp.Compare(e.Number, n) })
}

// Spool says whether new entries go to the file, as they must unless a proxy takes each at once.
func (j *Journal) Spool(spooling bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.spooling = spooling
	if spooling {
		j.wakeWriterLocked()
	} else {
		j.failure = nil
	}
	j.changed.Broadcast()
}

// Sync waits until every entry so far is written or about to be sent, or returns why not.
func (j *Journal) Sync() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	number, writes := j.last, j.writes
	safe := func() bool { return !j.spooling || len(j.memory) == 0 || j.memory[0].Number > number }
	failed := func() bool { return j.writes > writes && j.failure != nil }
	if !j.spooling && j.bytes > maxSize {
		return errBacklog
	}
	if safe() {
		return nil
	}
	j.wakeWriterLocked()
	// The wait is counted in seconds, so that a time in which the whole process was stopped counts as one.
	for range writeTimeout / time.Second {
		syncutil.WaitFor(&j.changed, time.Second, func() bool { return safe() || failed() })
		switch {
		case safe():
			return nil
		case failed():
			return j.failure
		}
	}
	return errStalled
}

// Acknowledge forgets the entries up to a number, and returns the highest that has been acknowledged.
func (j *Journal) Acknowledge(number uint64) uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.acknowledged = max(j.acknowledged, min(number, j.last))
	j.replaceLocked(j.acknowledged, nil)
	if j.stored != 0 && j.stored <= j.acknowledged {
		j.wakeWriterLocked()
	}
	j.changed.Broadcast()
	return j.acknowledged
}

// Close writes what is left. No later entry is written.
func (j *Journal) Close() {
	j.write()
	j.disk.Lock()
	defer j.disk.Unlock()
	j.file.close()
	j.file.finished = true
}

// replaceLocked puts entries in place of those in memory up to a number.
func (j *Journal) replaceLocked(number uint64, entries []wire.Entry) {
	for len(j.memory) > 0 && j.memory[0].Number <= number {
		j.bytes -= size(j.memory[0])
		j.unsaved = append(j.unsaved, saved.Change{Key: entryKey(j.memory[0].Number)})
		j.memory[0] = wire.Entry{}
		j.memory = j.memory[1:]
	}
	entries = slices.DeleteFunc(entries, func(e wire.Entry) bool { return e.Number <= j.acknowledged })
	for _, e := range entries {
		j.bytes += size(e)
		j.keepLocked(e)
	}
	j.memory = slices.Insert(j.memory, 0, entries...)
}

func (j *Journal) wakeWriterLocked() {
	j.dirty = true
	if !j.writing {
		j.writing = true
		go j.writeWhileDirty()
	}
}

func (j *Journal) writeWhileDirty() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.dirty {
		j.dirty = false
		j.mu.Unlock()
		j.write()
		j.mu.Lock()
	}
	j.writing = false
}

// write removes a file that has been acknowledged and, while spooling, moves the entries in memory to the file.
func (j *Journal) write() {
	j.disk.Lock()
	defer j.disk.Unlock()
	var entries []wire.Entry
	j.mu.Lock()
	redactor := j.redactor
	obsolete := j.stored != 0 && j.stored <= j.acknowledged
	if obsolete {
		j.stored, j.storedBytes = 0, 0
		j.commitLocked(nil)
	}
	if j.spooling {
		entries = slices.Clone(j.memory)
	}
	j.mu.Unlock()
	if obsolete {
		j.file.remove()
	}
	if len(entries) == 0 {
		return
	}
	for i, e := range entries {
		entries[i] = j.redacted(e, redactor)
	}
	err := j.file.append(entries)
	last := entries[len(entries)-1].Number

	j.mu.Lock()
	defer j.mu.Unlock()
	defer j.changed.Broadcast()
	defer j.commitLocked(nil)
	j.writes++
	if err != nil {
		j.failure = fmt.Errorf("the journal cannot be written: %w", err)
		j.replaceLocked(last, entries)
		return
	}
	j.failure = nil
	j.stored, j.storedBytes = last, j.file.size
	j.replaceLocked(last, nil)
}

// size is about how much memory an entry takes.
func size(e wire.Entry) int {
	n := 200 + len(e.Line) + len(e.Detail)
	if e.Deed != nil {
		n += 200 + len(e.Deed.Input)
	}
	for _, word := range e.Argv {
		n += 16 + len(word)
	}
	return n
}

// redacted gives an entry the form in which it may be stored, which its Time marks.
func (j *Journal) redacted(e wire.Entry, redactor *redact.Redactor) (stored wire.Entry) {
	if !e.Time.IsZero() {
		return e
	}
	if e.What == wire.Asked { // Spooling means that no verdict can come.
		e = e.Withdraw()
	}
	e.Time = e.Made.UTC()
	defer func() {
		if j.Panicked == nil {
			return
		}
		if value := recover(); value != nil {
			j.Panicked("left out the text of a journal entry", value)
			stored = e
			stored.Argv = nil
			stored.Line = nil
			stored.RequestID = redact.Mask
			stored.Detail = redact.Mask
		}
	}()
	e.Argv = redactor.Argv(e.Argv)
	e.Detail = redactor.Text(e.Detail)
	e.RequestID = redactor.Text(e.RequestID)
	if e.Denial != nil {
		e.Denial = &relay.Error{Code: e.Denial.Code, Message: redactor.Text(e.Denial.Message)}
	}
	if len(e.Line) > 0 {
		e.Line = relay.Encode(redactor.Request(relay.Decode(e.Line)))
	}
	return e
}
