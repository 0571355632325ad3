package wire

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
)

const (
	// A frame below minDeflated gains nothing, and maxDeflated bounds the work and memory of each side.
	minDeflated = 32
	maxDeflated = 2 * MaxChunk
	// deflateLevel is about the fastest that still finds a redraw's text in the one before.
	deflateLevel = 4
	// flushMarker ends every flush of a deflate stream, so it need not be sent.
	flushMarker = "\x00\x00\xff\xff"
)

// deflater compresses a link's frames as one stream, so that each can refer to those before it.
type deflater struct {
	writer *flate.Writer
	out    bytes.Buffer
}

// deflateLocked replaces the frame that the queue ends with, which begins at start.
func (c *Conn) deflateLocked(start int) {
	kind := KindDeflated
	if c.deflater == nil {
		kind = KindDeflatedFirst
		c.deflater = &deflater{}
		c.deflater.writer, _ = flate.NewWriter(&c.deflater.out, deflateLevel) // the level is valid
	}
	d := c.deflater
	d.out.Reset()
	size, _ := d.writer.Write(c.queue[start:]) // a buffer takes everything
	_ = d.writer.Flush()
	payload := d.out.Bytes()[:d.out.Len()-len(flushMarker)]
	c.queue = Frame{Kind: kind, Stream: uint32(size), Payload: payload}.Append(c.queue[:start])
}

// Inflater opens the KindDeflated frames of one link, in order. The zero value is ready.
type Inflater struct {
	reader io.Reader
	in     bytes.Buffer
	out    []byte
}

// Open returns the frame that f holds, which is valid until the next call, or any other frame as it is.
func (z *Inflater) Open(f Frame) (Frame, error) {
	if f.Kind != KindDeflated && f.Kind != KindDeflatedFirst {
		return f, nil
	}
	if f.Kind == KindDeflatedFirst {
		z.in.Reset()
		z.reader = flate.NewReader(&z.in)
	}
	size := int(f.Stream)
	if z.reader == nil || size < headerSize || size > maxDeflated || z.in.Len()+len(f.Payload) > 2*maxDeflated {
		return Frame{}, fmt.Errorf("%w: a compressed frame is too large or out of place", ErrProtocol)
	}
	z.in.Write(f.Payload)
	z.in.WriteString(flushMarker)
	if size > cap(z.out) {
		z.out = make([]byte, size)
	}
	_, err := io.ReadFull(z.reader, z.out[:size])
	inner, length := parseHeader(z.out[:headerSize])
	if err != nil || int(length) != size-headerSize {
		return Frame{}, fmt.Errorf("%w: a compressed frame is malformed", ErrProtocol)
	}
	inner.Payload = z.out[headerSize:size]
	return inner, nil
}
