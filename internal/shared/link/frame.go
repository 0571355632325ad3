// Package link carries calls between two processes, over the connection to a host or over a Unix socket.
//
// Either side starts a call by opening a stream with a method's name and a request. Until the callee
// replies, both may send bytes and typed events on it. Each stream has its own credit, and all of them
// leave through one sender, by class. docs/architecture.md has the specification.
package link

import (
	"encoding/binary"
	"fmt"
	"io"
)

// kind says what a frame holds.
type kind uint8

const (
	kindOpen     kind = iota + 1 // the credit for the callee, then the method's name
	kindPart                     // the start of a message that the stream's next frames complete
	kindData                     // bytes; an empty one says that no more follow
	kindEvent                    // a typed value; the first of a call is its request
	kindReply                    // a typed value that ends the call
	kindFail                     // a failure that ends the call, from either side
	kindCredit                   // a number: so many more bytes may come the other way
	kindPing                     // a number: the bytes that were sent before it
	kindPong                     // the number of a ping that has arrived
	kindDeflated                 // one frame, compressed; an empty one restarts the compression
)

const (
	headerSize = 9
	// MaxChunk is the most bytes that one frame is meant to carry.
	MaxChunk = 64 << 10
	// maxPayload leaves room for a few bytes that describe a chunk.
	maxPayload = MaxChunk + 64
)

// frame has stream 0 if it belongs to the connection as a whole.
type frame struct {
	kind    kind
	stream  uint32
	payload []byte
}

func (f frame) append(b []byte) []byte {
	b = binary.BigEndian.AppendUint32(append(b, byte(f.kind)), f.stream)
	return append(binary.BigEndian.AppendUint32(b, uint32(len(f.payload))), f.payload...)
}

func numberFrame(k kind, stream uint32, n uint64, rest string) frame {
	return frame{k, stream, append(binary.BigEndian.AppendUint64(nil, n), rest...)}
}

// number splits the payload into its leading number and the rest.
func (f frame) number() (uint64, []byte, error) {
	if len(f.payload) < 8 {
		return 0, nil, fmt.Errorf("%w: frame %d is too short", ErrProtocol, f.kind)
	}
	return binary.BigEndian.Uint64(f.payload), f.payload[8:], nil
}

// frameReader reads frames, and not a byte more than they take.
type frameReader struct {
	from   io.Reader
	header [headerSize]byte
	buf    []byte
}

// next returns a frame whose payload is valid until the next call.
func (r *frameReader) next() (frame, error) {
	if _, err := io.ReadFull(r.from, r.header[:]); err != nil {
		return frame{}, err
	}
	f := frame{kind: kind(r.header[0]), stream: binary.BigEndian.Uint32(r.header[1:])}
	size := binary.BigEndian.Uint32(r.header[5:])
	if f.kind < kindOpen || f.kind > kindDeflated || size > maxPayload {
		return frame{}, fmt.Errorf("%w: a frame of kind %d with %d bytes", ErrProtocol, f.kind, size)
	}
	if int(size) > cap(r.buf) {
		r.buf = make([]byte, size)
	}
	f.payload = r.buf[:size]
	_, err := io.ReadFull(r.from, f.payload)
	return f, err
}
