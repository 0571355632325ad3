package wire

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"
)

const (
	// MaxStreams is how many streams one link carries at once.
	MaxStreams = 1024
	// streamWindow is the most bytes of one stream that may be written and not yet read, as in OpenSSH.
	streamWindow = 2 << 20
	// maxStreamFrame, with its header, fills a pipe and two SSH packets exactly.
	maxStreamFrame = 64<<10 - headerSize
	// receiptEvery gathers the receipts of a fast link, where each would wake four processes.
	receiptEvery = 3 * time.Millisecond
	// maxReason bounds the text with which a peer fails a stream.
	maxReason = 512
)

var (
	// ErrLinkDown is the error of a stream whose link has ended. Streams do not move to the next link.
	ErrLinkDown = errors.New("the link to the host is down")
	// ErrOlder means that the daemon does not list the feature that a stream needs.
	ErrOlder = errors.New("the workspace was started by an older tethermux")

	errTooManyStreams = errors.New("the link carries too many streams")
)

// Services has the function that serves each kind of stream on far. The stream is closed when the
// function returns, and an error's text goes to near.
type Services map[Feature]func(*Stream) error

// Mux carries numbered streams over one link. Only near opens them.
type Mux struct {
	conn     *Conn
	features Features // near only
	services Services // far only
	// turn is held by the one writer that waits for room on the link. Others queue for it in order.
	turn chan struct{}

	mu       sync.Mutex
	room     sync.Cond
	streams  map[uint32]*Stream // nil once closed
	lastID   uint32
	pacer    pacer
	received uint64
	// receiptSent is when the last receipt went, and receiptDue is set while a timer runs for the next.
	receiptSent time.Time
	receiptDue  bool
}

// NewNearMux returns the end that opens streams, for the features that the daemon has listed.
func NewNearMux(conn *Conn, features Features) *Mux {
	m := &Mux{conn: conn, features: features, turn: make(chan struct{}, 1), streams: map[uint32]*Stream{}, pacer: newStreamPacer()}
	m.room.L = &m.mu
	return m
}

// NewFarMux returns the end that serves streams, each on a goroutine of its own.
func NewFarMux(conn *Conn, services Services) *Mux {
	m := NewNearMux(conn, nil)
	m.services = services
	return m
}

// Check returns ErrLinkDown for a nil Mux, and ErrOlder if the daemon lacks the feature.
func (m *Mux) Check(feature Feature) error {
	switch {
	case m == nil:
		return ErrLinkDown
	case !m.features.Has(feature):
		return ErrOlder
	}
	return nil
}

// OpenStream starts a stream to the far service of a feature, which gets header from StreamHeader.
// It does not wait: data may follow at once, and a refusal comes as the error of a Read.
func OpenStream[T any](m *Mux, feature Feature, header T) (*Stream, error) {
	if err := m.Check(feature); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.streams == nil:
		return nil, ErrLinkDown
	case len(m.streams) >= MaxStreams || m.lastID == math.MaxUint32:
		return nil, fmt.Errorf("%w (the limit is %d)", errTooManyStreams, MaxStreams)
	}
	s := m.addLocked(m.lastID + 1)
	f := Message(KindStreamOpen, s.id, header)
	f.Payload = append([]byte(feature+"\n"), f.Payload...)
	m.conn.Send(f)
	return s, nil
}

// StreamHeader decodes the header with which near opened the stream.
func StreamHeader[T any](s *Stream) (T, error) {
	return Parse[T](Frame{Kind: KindStreamOpen, Payload: s.header})
}

func (m *Mux) addLocked(id uint32) *Stream {
	s := &Stream{mux: m, id: id, credit: streamWindow, done: make(chan struct{})}
	s.changed.L = &m.mu
	m.streams[id] = s
	m.lastID = id
	return s
}

// Close fails every stream with ErrLinkDown. The link's reader calls it when the link has ended.
func (m *Mux) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.streams {
		s.finishLocked(ErrLinkDown)
	}
	m.streams = nil
}

// Handle takes one frame, and never blocks. An error ends the link.
func (m *Mux) Handle(f Frame) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.streams == nil:
		return nil
	case f.Kind == KindStreamOpen:
		return m.acceptLocked(f)
	case f.Kind == KindStreamReceived:
		total, _, err := f.Number()
		m.pacer.acknowledge(total, time.Now())
		m.room.Broadcast()
		return err
	case f.Kind == KindStreamData:
		m.received += uint64(len(f.Payload))
		m.scheduleReceiptLocked()
	}
	if s := m.streams[f.Stream]; s != nil { // otherwise the frame crossed our close
		return s.handleLocked(f)
	}
	return nil
}

func (m *Mux) scheduleReceiptLocked() {
	wait := receiptEvery - time.Since(m.receiptSent)
	switch {
	case m.receiptDue:
	case wait <= 0:
		m.sendReceiptLocked()
	default:
		m.receiptDue = true
		time.AfterFunc(wait, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.sendReceiptLocked()
		})
	}
}

func (m *Mux) sendReceiptLocked() {
	m.receiptDue = false
	m.receiptSent = time.Now()
	m.conn.SendNumber(KindStreamReceived, 0, m.received, nil)
}

func (m *Mux) acceptLocked(f Frame) error {
	if m.services == nil {
		return fmt.Errorf("%w: the host opened a stream", ErrProtocol)
	}
	if f.Stream <= m.lastID || len(m.streams) >= MaxStreams {
		return fmt.Errorf("%w: stream %d cannot be opened", ErrProtocol, f.Stream)
	}
	feature, header, _ := bytes.Cut(f.Payload, []byte{'\n'})
	s := m.addLocked(f.Stream)
	s.header = bytes.Clone(header)
	serve := m.services[Feature(feature)]
	if serve == nil {
		serve = func(*Stream) error { return ErrOlder }
	}
	go s.serve(serve)
	return nil
}
