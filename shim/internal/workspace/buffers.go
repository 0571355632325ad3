package workspace

import (
	"container/list"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"tethermux/relay"
)

// Text is a string in parts, so that neither reading nor appending needs a second copy of it.
type Text struct {
	Parts []string
	Len   int
}

// TextOf returns a Text of one part.
func TextOf(s string) (t Text) {
	t.Append(s)
	return t
}

// Append adds s at the end.
func (t *Text) Append(s string) {
	if s != "" {
		t.Parts = append(t.Parts, s)
		t.Len += len(s)
	}
}

// Head returns the first n bytes, or all if there are fewer.
func (t *Text) Head(n int) string {
	var head strings.Builder
	head.Grow(min(n, t.Len))
	for i := 0; i < len(t.Parts) && head.Len() < n; i++ {
		head.WriteString(t.Parts[i][:min(len(t.Parts[i]), n-head.Len())])
	}
	return head.String()
}

// Buffer is a paste buffer.
type Buffer struct {
	Name    string
	Data    Text
	Created time.Time
	// SetBy is the pane that gave it its data.
	SetBy relay.SurfaceID
	// inAll and inAutomatic are its places in the lists of Buffers.
	inAll, inAutomatic *list.Element
}

// Buffers holds the paste buffers. The zero value is empty.
type Buffers struct {
	// Both lists have the newest first. Automatic buffers were given no name, and count against buffer-limit.
	all, automatic list.List
	named          map[string]*Buffer
	next           int
	size           int
}

// Size is the bytes of all the buffers.
func (b *Buffers) Size() int { return b.size }

// Named returns the buffer with this name, or nil.
func (b *Buffers) Named(name string) *Buffer { return b.named[name] }

// All yields the buffers, newest first.
func (b *Buffers) All() iter.Seq[*Buffer] {
	return func(yield func(*Buffer) bool) {
		for e := b.all.Front(); e != nil; e = e.Next() {
			if buffer, _ := e.Value.(*Buffer); !yield(buffer) {
				return
			}
		}
	}
}

// Add stores a buffer under a new name. Beyond limit, it drops the oldest automatic buffers that mayDrop accepts.
func (b *Buffers) Add(buffer *Buffer, limit int, mayDrop func(*Buffer) bool) {
	for e := b.automatic.Back(); e != nil && b.automatic.Len() >= limit; {
		old, _ := e.Value.(*Buffer)
		e = e.Prev()
		if mayDrop(old) {
			b.Delete(old)
		}
	}
	for ; buffer.Name == "" || b.Named(buffer.Name) != nil; b.next++ {
		buffer.Name = fmt.Sprint("buffer", b.next)
	}
	b.Set(buffer)
	buffer.inAutomatic = b.automatic.PushFront(buffer)
}

// Set stores a buffer, in place of any with its name.
func (b *Buffers) Set(buffer *Buffer) {
	if b.named == nil {
		b.named = map[string]*Buffer{}
	}
	b.Delete(b.Named(buffer.Name))
	b.named[buffer.Name] = buffer
	buffer.inAll = b.all.PushFront(buffer)
	b.size += buffer.Data.Len
}

// Rename gives a buffer a name that no other has.
func (b *Buffers) Rename(buffer *Buffer, name string) error {
	switch {
	case name == "":
		return errors.New("new name is empty")
	case b.Named(name) != nil:
		return fmt.Errorf("buffer %s already exists", name)
	}
	b.dropName(buffer)
	buffer.Name = name
	b.named[name] = buffer
	return nil
}

// Delete removes a buffer, if it is there.
func (b *Buffers) Delete(buffer *Buffer) {
	if buffer != nil && b.named[buffer.Name] == buffer {
		b.dropName(buffer)
		b.all.Remove(buffer.inAll)
		b.size -= buffer.Data.Len
	}
}

func (b *Buffers) dropName(buffer *Buffer) {
	delete(b.named, buffer.Name)
	if buffer.inAutomatic != nil {
		b.automatic.Remove(buffer.inAutomatic)
	}
}
