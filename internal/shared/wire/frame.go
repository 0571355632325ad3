// Package wire is the protocol of the link, and of the Unix sockets on each side of it.
//
// A frame is a kind, a stream number and a length, then the payload. Unknown kinds
// and unknown JSON fields are skipped, so that either side can be the newer one.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"tethermux/relay"
)

const (
	// Version is the link protocol's. A daemon tells its own in Welcome.
	Version = 1
	// Greeting is the line with which `tethermux-host link` ends whatever profiles printed.
	Greeting = "tethermux-link-ready\n"
	// DaemonSocket starts the name of every daemon's socket.
	DaemonSocket = "d-"

	headerSize = 9
	// maxPayload fits a request at the cap and the entry that describes it.
	maxPayload = relay.MaxRequest + 4<<20
)

// ErrProtocol means that the peer sent what no release of ours would.
var ErrProtocol = errors.New("protocol error")

// Frame is one message.
type Frame struct {
	Kind    Kind
	Stream  uint32
	Payload []byte
}

// Surface reads the stream number as a pane's id.
func (f Frame) Surface() relay.SurfaceID { return max(relay.SurfaceID(f.Stream), relay.NoSurface) }

// Number splits the payload into its leading number and the rest.
func (f Frame) Number() (uint64, []byte, error) {
	if len(f.Payload) < 8 {
		return 0, nil, fmt.Errorf("%w: frame %d is too short", ErrProtocol, f.Kind)
	}
	return binary.BigEndian.Uint64(f.Payload), f.Payload[8:], nil
}

// maxJSON is far below maxPayload because decoding can multiply a payload's size.
const maxJSON = 4 << 20

// Parse decodes a frame's JSON payload.
func Parse[T any](f Frame) (T, error) {
	var v T
	err := parseInto(f.Kind, f.Payload, &v)
	return v, err
}

func parseInto[T any](kind Kind, payload []byte, v *T) error {
	if len(payload) > maxJSON {
		return fmt.Errorf("%w: frame %d has %d bytes", ErrProtocol, kind, len(payload))
	}
	if json.Unmarshal(payload, v) != nil {
		return fmt.Errorf("%w: frame %d is malformed", ErrProtocol, kind)
	}
	return nil
}

// Message returns a frame that holds v as JSON.
func Message[T any](kind Kind, stream uint32, v T) Frame {
	payload, err := json.Marshal(v)
	if err != nil {
		panic(err) // every message type is plain data
	}
	return Frame{kind, stream, payload}
}

// Append appends the frame's encoding to b.
func (f Frame) Append(b []byte) []byte {
	return append(appendHeader(b, f.Kind, f.Stream, len(f.Payload)), f.Payload...)
}

func appendHeader(b []byte, kind Kind, stream uint32, size int) []byte {
	b = binary.BigEndian.AppendUint32(append(b, byte(kind)), stream)
	return binary.BigEndian.AppendUint32(b, uint32(size))
}

func appendNumber(b []byte, kind Kind, stream uint32, n uint64, rest []byte) []byte {
	b = appendHeader(b, kind, stream, 8+len(rest))
	return append(binary.BigEndian.AppendUint64(b, n), rest...)
}

func parseHeader(header []byte) (f Frame, size uint32) {
	return Frame{Kind: Kind(header[0]), Stream: binary.BigEndian.Uint32(header[1:])}, binary.BigEndian.Uint32(header[5:])
}

// ReadFrame reads one frame and not a byte more. The payload uses buf if it fits.
func ReadFrame(r io.Reader, buf []byte) (Frame, error) {
	if cap(buf) < headerSize {
		buf = make([]byte, headerSize)
	}
	header := buf[:headerSize]
	if _, err := io.ReadFull(r, header); err != nil {
		return Frame{}, err
	}
	f, size := parseHeader(header)
	if size > maxPayload {
		return Frame{}, fmt.Errorf("%w: a frame of %d bytes", ErrProtocol, size)
	}
	if int(size) > cap(buf) {
		buf = make([]byte, size)
	}
	f.Payload = buf[:size]
	_, err := io.ReadFull(r, f.Payload)
	return f, err
}

// WriteFrame writes one frame, blocking until it is taken.
func WriteFrame(w io.Writer, f Frame) error {
	_, err := w.Write(f.Append(nil))
	return err
}

// Size is the length of the frame's encoding.
func (f Frame) Size() int { return headerSize + len(f.Payload) }
