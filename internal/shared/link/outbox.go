package link

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

// A stream ends with its connection. An Outbox and an Inbox carry bytes over one stream after another, and lose
// and repeat none. The request of each new stream says at which offset of those bytes it starts.

// chunk is one message of an Outbox. An empty one is the end of the bytes.
type chunk struct {
	data []byte
	// written is on the wall clock, which goes on while the machine sleeps.
	written time.Time
	// credited is the total of credit at which the current stream has had the chunk taken.
	credited uint64
}

// Outbox keeps what was written until the other side has returned the credit for it. The zero value is ready.
type Outbox struct {
	mu     sync.Mutex
	stream *Stream
	// attached is closed when the stream is replaced, or the Outbox is given up.
	attached chan struct{}
	chunks   []chunk
	// offset is that of the first chunk, and size the bytes of all.
	offset uint64
	size   int
	broken bool
}

// Offset returns where the bytes start that may not have arrived, and when the first of them was written. That time is zero if there are none.
func (o *Outbox) Offset() (offset uint64, oldest time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.dropTakenLocked()
	if len(o.chunks) > 0 {
		oldest = o.chunks[0].written
	}
	return o.offset, oldest
}

func (o *Outbox) dropTakenLocked() {
	if o.stream == nil {
		return
	}
	for granted := o.stream.Granted(); len(o.chunks) > 0 && o.chunks[0].credited <= granted; {
		o.dropLocked(len(o.chunks[0].data))
	}
}

// dropLocked forgets n bytes of the first chunk.
func (o *Outbox) dropLocked(n int) {
	o.offset += uint64(n)
	o.size -= n
	o.chunks[0].data = o.chunks[0].data[n:]
	if len(o.chunks[0].data) == 0 {
		o.chunks[0] = chunk{}
		o.chunks = o.chunks[1:]
	}
}

// Discard gives up the bytes that may not have arrived. The offset moves on past them.
func (o *Outbox) Discard() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.offset += uint64(o.size)
	o.chunks, o.size = nil, 0
}

// Detach keeps what is written from now on for the next stream, and forgets nothing more until then.
func (o *Outbox) Detach() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.dropTakenLocked()
	o.replaceLocked(nil)
}

// Attach sends the bytes from an offset on, and from then on each write. It fails if those at the offset are not kept.
func (o *Outbox) Attach(s *Stream, offset uint64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if offset < o.offset || offset > o.offset+uint64(o.size) {
		return errors.New("the bytes to go on from are no longer kept")
	}
	for o.offset < offset {
		o.dropLocked(min(int(offset-o.offset), len(o.chunks[0].data)))
	}
	o.replaceLocked(s)
	for i, c := range o.chunks {
		o.chunks[i].credited = s.post(kindData, c.data)
	}
	return nil
}

func (o *Outbox) replaceLocked(s *Stream) {
	o.stream = s
	if o.attached != nil {
		close(o.attached)
		o.attached = nil
	}
}

// Post takes at most MaxChunk bytes and never blocks. The writer keeps the Outbox bounded by calling AwaitRoom.
func (o *Outbox) Post(data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.broken { // Not even its end is sent, or the reader would take the bytes for whole.
		return
	}
	o.dropTakenLocked()
	c := chunk{data: bytes.Clone(data), written: time.Now().Round(0)}
	if o.stream != nil {
		c.credited = o.stream.post(kindData, c.data)
	}
	o.chunks = append(o.chunks, c)
	o.size += len(data)
}

// AwaitRoom blocks while a window of bytes is kept and a stream is attached.
func (o *Outbox) AwaitRoom() {
	o.await(func() bool { return o.stream == nil || o.hasRoomLocked() })
}

func (o *Outbox) hasRoomLocked() bool { return o.size+headerSize*len(o.chunks) < Window }

// AwaitTaken blocks until the other side has taken everything. It reports false once the Outbox has been given up.
func (o *Outbox) AwaitTaken() bool { return o.await(func() bool { return len(o.chunks) == 0 }) }

func (o *Outbox) await(done func() bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.dropTakenLocked(); !done() && !o.broken; o.dropTakenLocked() {
		var room <-chan struct{}
		if o.stream != nil {
			room = o.stream.Room()
		}
		if o.attached == nil {
			o.attached = make(chan struct{})
		}
		attached := o.attached
		o.mu.Unlock()
		select {
		case <-room:
		case <-attached:
		}
		o.mu.Lock()
	}
	return !o.broken
}

// Write blocks while a window of bytes is kept.
func (o *Outbox) Write(p []byte) (n int, err error) {
	for data := range slices.Chunk(p, writeChunk) {
		hasRoom := o.await(o.hasRoomLocked)
		if !hasRoom {
			return n, io.ErrClosedPipe
		}
		o.Post(data)
		n += len(data)
	}
	return n, nil
}

// Close ends the bytes.
func (o *Outbox) Close() error {
	o.Post(nil)
	return nil
}

// GiveUp makes every write fail from now on.
func (o *Outbox) GiveUp() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.broken = true
	o.replaceLocked(nil)
}
