// Package linktest has a network in memory. Under testing/synctest it takes no real time.
package linktest

import (
	"bytes"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"tethermux/internal/shared/syncutil"
)

const (
	packetSize = 1460
	// bufferSize is about what ssh and the kernel take from a writer before they make it wait.
	bufferSize = 2 << 20
)

// Network describes a path. The zero value delivers at once.
type Network struct {
	RTT time.Duration
	// Rate is the bytes a second of each direction. Zero is no limit.
	Rate int
}

// Pipe returns the two ends of a connection over the network.
func (n Network) Pipe() (a, b *End) {
	there, back := &direction{network: n}, &direction{network: n}
	there.changed.L, back.changed.L = &there.mu, &back.mu
	return &End{out: there, in: back}, &End{out: back, in: there}
}

// End is one end of a connection.
type End struct{ in, out *direction }

type packet struct {
	data []byte
	due  time.Time
}

type direction struct {
	network Network

	mu      sync.Mutex
	changed sync.Cond
	packets []packet
	// free is when the last packet will have left.
	free                       time.Time
	written, unread            int
	frozen                     bool
	writerClosed, readerClosed bool
}

func (d *direction) change(apply func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	apply()
	d.changed.Broadcast()
}

// Write blocks while the network's buffers are full.
func (e *End) Write(p []byte) (n int, err error) {
	d := e.out
	d.mu.Lock()
	defer d.mu.Unlock()
	for data := range slices.Chunk(p, max(packetSize, d.network.Rate/1000)) {
		for d.unread >= bufferSize && !d.writerClosed && !d.readerClosed {
			d.changed.Wait()
		}
		if d.writerClosed || d.readerClosed {
			return n, io.ErrClosedPipe
		}
		d.free = time.Now().Add(max(time.Until(d.free), 0))
		if d.network.Rate > 0 {
			d.free = d.free.Add(time.Duration(len(data)) * time.Second / time.Duration(d.network.Rate))
		}
		d.packets = append(d.packets, packet{bytes.Clone(data), d.free.Add(d.network.RTT / 2)})
		d.written += len(data)
		d.unread += len(data)
		n += len(data)
		d.changed.Broadcast()
	}
	return n, nil
}

// Read returns io.EOF after all that the other end wrote before it closed.
func (e *End) Read(p []byte) (int, error) {
	d := e.in
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		switch {
		case d.readerClosed:
			return 0, net.ErrClosed
		case d.frozen, len(d.packets) == 0 && !d.writerClosed:
			d.changed.Wait()
		case len(d.packets) == 0:
			return 0, io.EOF
		case time.Now().Before(d.packets[0].due):
			syncutil.WaitFor(&d.changed, time.Until(d.packets[0].due), func() bool { return d.readerClosed })
		default:
			return d.takeLocked(p), nil
		}
	}
}

func (d *direction) takeLocked(p []byte) int {
	n := copy(p, d.packets[0].data)
	d.packets[0].data = d.packets[0].data[n:]
	if len(d.packets[0].data) == 0 {
		d.packets[0] = packet{}
		d.packets = d.packets[1:]
	}
	d.unread -= n
	d.changed.Broadcast()
	return n
}

// Close drops what this end has not read.
func (e *End) Close() error {
	e.in.change(func() { e.in.readerClosed = true })
	e.out.change(func() { e.out.writerClosed = true })
	return nil
}

// Cut closes both ends, and so loses whatever is on its way.
func (e *End) Cut() {
	for _, d := range []*direction{e.in, e.out} {
		d.change(func() { d.readerClosed, d.writerClosed = true, true })
	}
}

// Freeze delivers nothing more in either direction, not even that the other end has closed.
func (e *End) Freeze() {
	for _, d := range []*direction{e.in, e.out} {
		d.change(func() { d.frozen = true })
	}
}

// Written counts the bytes that this end has put on the network.
func (e *End) Written() int {
	e.out.mu.Lock()
	defer e.out.mu.Unlock()
	return e.out.written
}
