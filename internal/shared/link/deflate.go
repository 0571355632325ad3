package link

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
)

const (
	// A payload below minDeflated gains nothing. One of maxDeflated still fits a frame if it does not compress.
	minDeflated = 24
	maxDeflated = MaxChunk - 1024
	// deflateLevel is about the fastest that still finds a redraw's text in the one before.
	deflateLevel = 4
	// flushMarker ends every flush of a deflate stream, so it need not be sent.
	flushMarker = "\x00\x00\xff\xff"
)

// deflater compresses a connection's frames as one stream, so that each can refer to those before it.
type deflater struct {
	writer *flate.Writer
	in     []byte
	out    bytes.Buffer
}

func newDeflater() *deflater {
	d := &deflater{}
	d.writer, _ = flate.NewWriter(&d.out, deflateLevel) // The level is valid.
	return d
}

// wrap returns a frame that is valid until the next call.
func (d *deflater) wrap(f frame) frame {
	d.in = f.append(d.in[:0])
	d.out.Reset()
	_, _ = d.writer.Write(d.in) // A buffer takes everything.
	_ = d.writer.Flush()
	return frame{kind: kindDeflated, payload: d.out.Bytes()[:d.out.Len()-len(flushMarker)]}
}

// inflater opens the kindDeflated frames of one connection, in order.
type inflater struct {
	in     bytes.Buffer
	frames frameReader
}

// open returns the frame that f holds. For one that restarts the compression, it returns f, which belongs to no stream.
func (z *inflater) open(f frame) (frame, error) {
	if len(f.payload) == 0 {
		z.in.Reset()
		z.frames.from = flate.NewReader(&z.in)
		return frame{kind: kindDeflated}, nil
	}
	if z.frames.from == nil || z.in.Len() > maxPayload {
		return frame{}, fmt.Errorf("%w: a compressed frame is out of place", ErrProtocol)
	}
	z.in.Write(f.payload)
	_, _ = io.WriteString(&z.in, flushMarker)
	inner, err := z.frames.next()
	if err != nil {
		return frame{}, fmt.Errorf("%w: a compressed frame is malformed", ErrProtocol)
	}
	return inner, nil
}
