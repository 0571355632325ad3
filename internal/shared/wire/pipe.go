package wire

import (
	"fmt"
	"io"
	"sync"
)

// pipeWindow is the most bytes of one pipe that may be written and not yet read.
const pipeWindow = 1 << 20

// The streams of a lead on pipes.
const (
	Stdin uint32 = iota
	Stdout
	Stderr
)

// Pipe is one end of a byte stream that loses and repeats nothing when the link under it is
// replaced. One end writes and the other reads. The end of the stream counts as one more byte.
type Pipe struct {
	stream uint32
	writer bool

	mu      sync.Mutex
	changed sync.Cond
	conn    *Conn
	buf     []byte // written and not acknowledged, or received and not read
	offset  uint64 // of buf[0]
	ended   bool   // the stream ends after buf
	endRead bool   // the reader has seen the end
	broken  bool
}

// Pipes are one side's ends of a process's standard streams.
type Pipes [3]*Pipe

// NewPipes returns the ends for the side that has the process, or for the other.
func NewPipes(hasProcess bool) *Pipes {
	var pipes Pipes
	for i := range pipes {
		p := &Pipe{stream: uint32(i), writer: (uint32(i) == Stdin) != hasProcess}
		p.changed.L = &p.mu
		pipes[i] = p
	}
	return &pipes
}

// Attach moves the streams to a new link.
func (pipes *Pipes) Attach(conn *Conn) {
	for _, p := range pipes {
		p.mu.Lock()
		p.conn = conn
		if p.writer {
			p.sendLocked(0)
		} else {
			p.acknowledgeLocked()
		}
		p.mu.Unlock()
	}
}

// Break gives the streams up: writes fail, and reads end after what has arrived.
func (pipes *Pipes) Break() {
	for _, p := range pipes {
		p.mu.Lock()
		p.broken = true
		p.changed.Broadcast()
		p.mu.Unlock()
	}
}

// Handle takes a KindPipeData or KindPipeAck frame.
func (pipes *Pipes) Handle(f Frame) error {
	n, data, err := f.Number()
	if err != nil {
		return err
	}
	if f.Stream > Stderr || pipes[f.Stream].writer != (f.Kind == KindPipeAck) {
		return fmt.Errorf("%w: no such pipe", ErrProtocol)
	}
	p := pipes[f.Stream]
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.changed.Broadcast()
	end := p.offset + uint64(len(p.buf))
	switch {
	case p.writer:
		p.endRead = p.ended && n > end
		if acked := min(n, end); acked > p.offset {
			p.buf = p.buf[acked-p.offset:]
			p.offset = acked
		}
	case n > end || len(p.buf) > pipeWindow+MaxChunk:
		return fmt.Errorf("%w: a pipe skips bytes or overruns its window", ErrProtocol)
	case len(data) == 0:
		p.ended = true
	case end-n < uint64(len(data)):
		p.buf = append(p.buf, data[end-n:]...)
	}
	return nil
}

func (p *Pipe) sendLocked(from int) {
	if p.conn == nil {
		return
	}
	for ; from < len(p.buf); from += MaxChunk {
		p.conn.SendNumber(KindPipeData, p.stream, p.offset+uint64(from), p.buf[from:min(from+MaxChunk, len(p.buf))])
	}
	if p.ended {
		p.conn.SendNumber(KindPipeData, p.stream, p.offset+uint64(len(p.buf)), nil)
	}
}

func (p *Pipe) acknowledgeLocked() {
	n := p.offset
	if p.endRead {
		n++
	}
	if p.conn != nil {
		p.conn.SendNumber(KindPipeAck, p.stream, n, nil)
	}
}

// Write blocks while the window is full.
func (p *Pipe) Write(data []byte) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for n < len(data) {
		had := len(p.buf)
		switch room := pipeWindow - had; {
		case p.broken || p.ended:
			return n, io.ErrClosedPipe
		case room == 0:
			p.changed.Wait()
		default:
			p.buf = append(p.buf, data[n:min(n+room, len(data))]...)
			n += len(p.buf) - had
			p.sendLocked(had)
		}
	}
	return n, nil
}

// Close ends the stream from its writing end. A broken stream never ends, as its reader would take it for whole.
func (p *Pipe) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.broken {
		return io.ErrClosedPipe
	}
	p.ended = true
	p.sendLocked(len(p.buf))
	p.changed.Broadcast()
	return nil
}

// AwaitRead blocks until the reader has seen the end of the stream, or it is broken.
func (p *Pipe) AwaitRead() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.endRead && !p.broken {
		p.changed.Wait()
	}
}

// Complete reports whether the reader has seen the end of the stream.
func (p *Pipe) Complete() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.endRead
}

// Read implements io.Reader.
func (p *Pipe) Read(into []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.buf) == 0 && !p.ended && !p.broken {
		p.changed.Wait()
	}
	defer p.acknowledgeLocked()
	if len(p.buf) == 0 {
		p.endRead = p.ended
		return 0, io.EOF
	}
	n := copy(into, p.buf)
	p.buf = p.buf[n:]
	p.offset += uint64(n)
	return n, nil
}
