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

// Kind says what a frame holds. The numbers are part of the protocol.
type Kind uint8

// Frames that open and end a link.
const (
	KindHello    Kind = 1  // near to far: Hello
	KindWelcome  Kind = 2  // Welcome; entries, an Update and KindCaughtUp follow
	KindRemains  Kind = 3  // Welcome, for a daemon that has ended; entries and KindCaughtUp follow
	KindCaughtUp Kind = 4  // empty
	KindRefusal  Kind = 5  // Refusal
	KindExit     Kind = 6  // Exit
	KindPing     Kind = 7  // a number
	KindPong     Kind = 8  // the ping's payload
	KindListing  Kind = 9  // []Status
	KindChecks   Kind = 10 // []Check
	KindLoss     Kind = 19 // before a welcome or refusal: how the last daemon of that name was lost, as the end of a sentence
)

// Frames of the gate and of the workspace's state.
const (
	KindEntry      Kind = 20 // Entry
	KindVerdict    Kind = 21 // Verdict
	KindAck        Kind = 22 // a number: every entry up to it is synced to the audit log
	KindQuarantine Kind = 23 // the stream is a pane
	KindUpdate     Kind = 24 // Update
	KindBell       Kind = 25 // the stream is a pane
	KindClipboard  Kind = 26 // text; the stream is the caller's id plus one
	KindDetach     Kind = 27 // empty
	KindKill       Kind = 28 // Kill; answered by KindDone or, for the whole workspace, by its end
	KindDone       Kind = 29 // an error's text, or empty
	KindStatus     Kind = 30 // empty to ask, Status to answer
	KindTraits     Kind = 31 // screen.Traits
	KindWarning    Kind = 32 // far to near: text for the user
)

// KindRules carries Rules from near to far, and is answered by KindDone.
const KindRules Kind = 120

// Frames of one view of a pane; the stream names the view.
const (
	KindOpen    Kind = 40 // Open
	KindShut    Kind = 41 // empty
	KindResize  Kind = 42 // Size
	KindOutput  Kind = 43 // a number, the screen.Mark reached, then bytes
	KindRestart Kind = 44 // empty: a sequence that the output left unfinished will not go on
	KindInput   Kind = 45 // bytes
	KindCredit  Kind = 46 // a number: so many more bytes may come the other way
)

// Frames of a headless process; the stream is its descriptor.
const (
	KindPipeData Kind = 50 // a number, the offset, then bytes; none at the end of the stream
	KindPipeAck  Kind = 51 // a number: the offset up to which the stream was read
	KindStop     Kind = 52 // empty
)

// Frames that only cross a Unix socket.
const (
	KindAdopt   Kind = 60 // link process to daemon: Hello, and a link's descriptors
	KindCheckIn Kind = 61 // bridge to proxy: CheckIn, and a terminal's descriptors
	KindShow    Kind = 62 // the stream is a pane
	KindEvict   Kind = 63 // empty
	KindInvoke  Kind = 64 // Invocation
	KindCall    Kind = 65 // empty; the request follows as KindStdin
	KindStdin   Kind = 66 // bytes; none at the end. From the daemon it asks for them
	KindStdout  Kind = 67 // bytes
	KindStderr  Kind = 68 // bytes
	KindRaw     Kind = 69 // the stream is 1 while the client's terminal shows a pane, then 0
	KindReturn  Kind = 70 // the stream is the exit code
)

// Frames of a side connection; see Order.
const (
	KindSide     Kind = 100 // empty: makes a connection to a daemon's or a proxy's socket a side connection
	KindOrder    Kind = 101 // Order
	KindProgress Kind = 102 // Progress
	KindApproval Kind = 103 // Approval
	KindWatch    Kind = 104 // empty: asks a daemon or a proxy for a KindStatus now and at each change
)

// Frames of a numbered stream; see Mux.
const (
	KindStreamOpen     Kind = 80 // near to far: a Feature, a newline, then that feature's header as JSON
	KindStreamData     Kind = 81 // bytes
	KindStreamEnd      Kind = 82 // empty: no more data comes this way
	KindStreamClose    Kind = 83 // an error's text, or empty
	KindStreamCredit   Kind = 84 // a number: so many more bytes may come the other way
	KindStreamReceived Kind = 85 // a number: the bytes of all streams that have arrived on this link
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
