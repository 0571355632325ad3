// Package saved keeps what the next daemon needs in memory that the keeper holds. Screens and
// environments have secrets in them, so none of it is ever on a disk.
package saved

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"

	"tethermux/internal/shared/archive"
)

// Keeper holds descriptors by name, for this daemon and the next.
type Keeper interface {
	// Hold replaces what is held under a name. The caller keeps its own descriptors.
	Hold(name string, files ...int)
	// Take returns what was held when this daemon started.
	Take(name string) []int
	Drop(name string)
	// Warn tells the user of something that went wrong. It must not block.
	Warn(text string)
}

// Store is values by key. A change is safe from the daemon's death once its call has returned.
// It is safe for concurrent use, and a nil Store forgets what is written to it.
//
// Its format is stored. The memory is a log of batches, each of which is its length and then changes. A change is the
// length of a key, the length of a value, the key and the value; an empty value deletes. Lengths have 4 bytes,
// little-endian, a batch is padded to a multiple of 4, and a batch of length 0 ends the log.
type Store struct {
	keeper Keeper
	name   string
	slack  int64

	mu sync.Mutex
	// memory is nil before the first change, and once the store is dropped.
	memory  *memory
	dropped bool
	end     int64
	values  map[string]span
	// live is the room that the values would take in a new log.
	live int64
}

type span struct{ at, size int64 }

// Change sets the value of a key, or with none deletes it.
type Change struct {
	Key   string
	Value []byte
}

const lengthSize = 4

var errDamaged = errors.New("the saved state is damaged")

// Open returns the store that the keeper holds under a name, or a new one. Its log is written anew
// when the values that it no longer needs take more than slack bytes and half as much as the others.
func Open(keeper Keeper, name string, slack int64) (*Store, error) {
	s := &Store{keeper: keeper, name: name, slack: slack, values: map[string]span{}}
	files := keeper.Take(name)
	if len(files) == 0 {
		return s, nil
	}
	var info syscall.Stat_t
	if err := syscall.Fstat(files[0], &info); err != nil {
		return s, err
	}
	s.memory = &memory{fd: files[0], size: info.Size}
	err := s.memory.view(func(log []byte) error {
		for s.end+lengthSize <= int64(len(log)) && binary.LittleEndian.Uint32(log[s.end:]) > 0 {
			if err := s.index(log[s.end:]); err != nil {
				return err
			}
		}
		return nil
	})
	return s, err
}

// index enters the batch at the start of data, which is at the end of the log.
func (s *Store) index(data []byte) error {
	end := lengthSize + int64(binary.LittleEndian.Uint32(data))
	if end > int64(len(data)) {
		return errDamaged
	}
	for at := int64(lengthSize); at+2*lengthSize <= end; {
		keyAt := at + 2*lengthSize
		valueAt := keyAt + int64(binary.LittleEndian.Uint32(data[at:]))
		size := int64(binary.LittleEndian.Uint32(data[at+lengthSize:]))
		at = valueAt + size
		if at > end {
			return errDamaged
		}
		key := string(data[keyAt:valueAt])
		s.live += room(key, size) - room(key, s.values[key].size)
		s.values[key] = span{s.end + valueAt, size}
		if size == 0 {
			delete(s.values, key)
		}
	}
	s.end += end
	return nil
}

// room is the most that a value takes in a batch of its own.
func room(key string, size int64) int64 {
	if size == 0 {
		return 0
	}
	return 4*lengthSize + int64(len(key)) + size
}

var batches = sync.Pool{New: func() any { return new([]byte) }}

// encode returns a batch, and after it the length that ends the log. It may reuse the memory of spare.
func encode(spare []byte, changes []Change) []byte {
	size := 3 * lengthSize
	for _, c := range changes {
		size += 2*lengthSize + len(c.Key) + len(c.Value)
	}
	batch := slices.Grow(spare[:0], size)[:lengthSize]
	for _, c := range changes {
		batch = binary.LittleEndian.AppendUint32(batch, uint32(len(c.Key)))
		batch = binary.LittleEndian.AppendUint32(batch, uint32(len(c.Value)))
		batch = append(append(batch, c.Key...), c.Value...)
	}
	padded := (len(batch) + lengthSize - 1) / lengthSize * lengthSize
	binary.LittleEndian.PutUint32(batch, uint32(padded-lengthSize))
	clear(batch[len(batch) : padded+lengthSize])
	return batch[:padded+lengthSize]
}

// Write makes all of the changes. If it cannot, it makes none, warns the user and reports false.
func (s *Store) Write(changes ...Change) (written bool) {
	if s == nil {
		return true
	}
	buffer := batches.Get().(*[]byte)
	defer batches.Put(buffer)
	*buffer = encode(*buffer, changes)
	batch := *buffer
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dropped || len(changes) == 0 {
		return true
	}
	live := s.live
	for _, c := range changes {
		live += room(c.Key, int64(len(c.Value))) - room(c.Key, s.values[c.Key].size)
	}
	limit := live + live/2 + s.slack
	var err error
	if s.memory != nil && s.end+int64(len(batch)) <= min(limit, s.memory.size) {
		err = s.append(batch)
	} else {
		err = s.rewrite(changes, batch, limit+int64(len(batch)))
	}
	if err != nil {
		s.keeper.Warn("the workspace's state cannot be saved, so a crash or an upgrade may lose some of it: " + err.Error())
	}
	return err == nil
}

// append writes the batch's length last, so that a batch which a kill has cut short does not count.
func (s *Store) append(batch []byte) error {
	if err := s.memory.write(batch[lengthSize:], s.end+lengthSize); err != nil {
		return err
	}
	if err := s.memory.write(batch[:lengthSize], s.end); err != nil {
		return err
	}
	return s.index(batch)
}

// rewrite gives the keeper a new log, with the values that the changes leave alone and then their batch.
func (s *Store) rewrite(changes []Change, batch []byte, size int64) error {
	memory, err := newMemory(size)
	if err != nil {
		return err
	}
	next := Store{memory: memory, values: map[string]span{}}
	unchanged := maps.Clone(s.values)
	for _, c := range changes {
		delete(unchanged, c.Key)
	}
	for key, value := range unchanged {
		var data []byte
		if data, err = s.memory.read(value); err == nil {
			err = next.append(encode(nil, []Change{{key, data}}))
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		err = next.append(batch)
	}
	if err != nil {
		memory.close()
		return err
	}
	s.keeper.Hold(s.name, memory.fd)
	s.memory.close()
	s.memory, s.end, s.values, s.live = memory, next.end, next.values, next.live
	return nil
}

// Get returns a value, or nil.
func (s *Store) Get(key string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, found := s.values[key]
	if !found {
		return nil
	}
	data, _ := s.memory.read(value) // it is memory, and the span has been checked
	return data
}

// Keys returns those that start with prefix, in order.
func (s *Store) Keys(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.values)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// Archived returns the change that saves some fields under a key.
func Archived(key string, fields func(*archive.Archive)) Change {
	return Change{key, archive.Save(nil, nil, fields)}
}

// Load sets the fields that were saved under a key, and reports whether there were any.
func (s *Store) Load(key string, fields func(*archive.Archive)) (found bool, err error) {
	data := s.Get(key)
	if data == nil {
		return false, nil
	}
	if err := archive.Load(data, nil, fields); err != nil {
		return false, fmt.Errorf("load the saved %s: %w", key, err)
	}
	return true, nil
}

// Drop frees the store, in the keeper too. Later changes are ignored.
func (s *Store) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keeper.Drop(s.name)
	s.memory.close()
	s.memory, s.values, s.dropped = nil, nil, true
}
