package workspace

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Buffer is a paste buffer.
type Buffer struct {
	Name    string
	Data    string
	Created time.Time
	// automatic buffers were given no name, and count against buffer-limit.
	automatic bool
}

// Buffers holds the paste buffers. The zero value is empty.
type Buffers struct {
	// List has the newest first.
	List []*Buffer
	next int
}

// Named returns the buffer with this name, or nil.
func (b *Buffers) Named(name string) *Buffer {
	if i := slices.IndexFunc(b.List, func(buffer *Buffer) bool { return buffer.Name == name }); i >= 0 {
		return b.List[i]
	}
	return nil
}

// Top returns the newest buffer, or nil. tmux 3.3a counts named ones too, though its manual says not.
func (b *Buffers) Top() *Buffer {
	if len(b.List) == 0 {
		return nil
	}
	return b.List[0]
}

// Add stores data under a new name, and drops the oldest automatic buffers beyond limit. Empty data is not stored.
func (b *Buffers) Add(data string, limit int, now time.Time) {
	if data == "" {
		return
	}
	b.List = slices.DeleteFunc(b.List, func(buffer *Buffer) bool {
		if buffer.automatic {
			limit--
		}
		return buffer.automatic && limit <= 0
	})
	name := ""
	for ; name == "" || b.Named(name) != nil; b.next++ {
		name = fmt.Sprint("buffer", b.next)
	}
	b.List = slices.Insert(b.List, 0, &Buffer{Name: name, Data: data, Created: now, automatic: true})
}

// Set stores data under a name. Empty data is not stored.
func (b *Buffers) Set(name, data string, now time.Time) error {
	switch {
	case data == "":
		return nil
	case name == "":
		return errors.New("empty buffer name")
	}
	b.Delete(b.Named(name))
	b.List = slices.Insert(b.List, 0, &Buffer{Name: name, Data: data, Created: now})
	return nil
}

// Rename gives a buffer a name that no other has.
func (b *Buffers) Rename(buffer *Buffer, name string) error {
	switch {
	case name == "":
		return errors.New("new name is empty")
	case b.Named(name) != nil:
		return fmt.Errorf("buffer %s already exists", name)
	}
	buffer.Name = name
	buffer.automatic = false
	return nil
}

// Delete removes a buffer, if it is there.
func (b *Buffers) Delete(buffer *Buffer) { b.List = without(b.List, buffer) }
