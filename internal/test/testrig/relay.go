package testrig

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"
)

// Relay is a TCP relay on loopback that behaves like a bad network on request.
type Relay struct {
	Port int

	target     string
	goroutines sync.WaitGroup

	mu       sync.Mutex
	flows    context.Context // ends when the current connections are cut
	cut      context.CancelFunc
	unfrozen chan struct{} // closed unless frozen
	down     bool
	rtt      time.Duration
	rate     int
	accepted int
	refused  int
}

// StartRelay relays to the address until the test ends.
func StartRelay(t testing.TB, target string) *Relay {
	t.Helper()
	listener := listen(t)
	r := &Relay{Port: port(listener), target: target, unfrozen: make(chan struct{})}
	r.flows, r.cut = context.WithCancel(context.Background())
	close(r.unfrozen)
	r.goroutines.Go(func() { r.accept(listener) })
	t.Cleanup(func() {
		_ = listener.Close()
		r.Down()
		r.goroutines.Wait()
	})
	return r
}

// Cut closes every connection. New ones still work.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
	r.flows, r.cut = context.WithCancel(context.Background())
}

// Down closes every connection, and each new one, until Heal.
func (r *Relay) Down() {
	r.mu.Lock()
	r.down = true
	r.mu.Unlock()
	r.Cut()
}

// Freeze holds all bytes, of old and new connections, until Heal.
func (r *Relay) Freeze() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.frozenLocked() {
		r.unfrozen = make(chan struct{})
	}
}

// Heal undoes Down and Freeze.
func (r *Relay) Heal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = false
	if r.frozenLocked() {
		close(r.unfrozen)
	}
}

func (r *Relay) frozenLocked() bool {
	select {
	case <-r.unfrozen:
		return false
	default:
		return true
	}
}

// Delay sets the round-trip time.
func (r *Relay) Delay(rtt time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rtt = rtt
}

// Limit sets the rate of each direction of each connection. Zero is no limit.
func (r *Relay) Limit(bytesPerSecond int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rate = bytesPerSecond
}

// Accepted counts the connections that were relayed.
func (r *Relay) Accepted() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.accepted
}

// Refused counts the connections that were closed at once, because the relay was down.
func (r *Relay) Refused() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refused
}

func (r *Relay) accept(listener net.Listener) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		r.mu.Lock()
		if flows := r.flows; r.down {
			r.refused++
			_ = near.Close()
		} else {
			r.accepted++
			r.goroutines.Go(func() { r.join(flows, near) })
		}
		r.mu.Unlock()
	}
}

func (r *Relay) join(ctx context.Context, near net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = near.Close() })
	far, err := new(net.Dialer).DialContext(ctx, "tcp", r.target)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = far.Close() })
	var copiers sync.WaitGroup
	for src, dst := range map[net.Conn]net.Conn{near: far, far: near} {
		inFlight := make(chan packet, 64)
		copiers.Go(func() { r.read(ctx, src, inFlight) })
		copiers.Go(func() {
			if !r.write(ctx, dst.(*net.TCPConn), inFlight) {
				cancel()
			}
		})
	}
	copiers.Wait()
}

// packet is bytes in flight. One with no data is the end of the stream.
type packet struct {
	data []byte
	due  time.Time
}

func (r *Relay) shape() (unfrozen <-chan struct{}, rtt time.Duration, rate int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unfrozen, r.rtt, r.rate
}

func (r *Relay) read(ctx context.Context, src net.Conn, inFlight chan<- packet) {
	buf := make([]byte, 32<<10)
	for {
		size := len(buf)
		if _, _, rate := r.shape(); rate > 0 {
			size = min(size, rate/50+1)
		}
		n, _ := src.Read(buf[:size])
		_, rtt, rate := r.shape()
		if rate > 0 && !pause(ctx, time.Duration(n)*time.Second/time.Duration(rate)) {
			return
		}
		select {
		case inFlight <- packet{append([]byte(nil), buf[:n]...), time.Now().Add(rtt / 2)}:
		case <-ctx.Done():
			return
		}
		if n == 0 {
			return
		}
	}
}

// write reports whether the stream came to its end.
func (r *Relay) write(ctx context.Context, dst *net.TCPConn, inFlight <-chan packet) bool {
	for {
		var next packet
		select {
		case next = <-inFlight:
		case <-ctx.Done():
			return false
		}
		if !pause(ctx, time.Until(next.due)) {
			return false
		}
		unfrozen, _, _ := r.shape()
		select {
		case <-unfrozen:
		case <-ctx.Done():
			return false
		}
		if len(next.data) == 0 {
			return dst.CloseWrite() == nil
		}
		if _, err := dst.Write(next.data); err != nil {
			return false
		}
	}
}

func pause(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
