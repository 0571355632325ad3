package link

import (
	"errors"
	"sync/atomic"
	"time"
)

var errSlept = errors.New("this machine was asleep")

// liveness notices a connection that has died without closing. The connection's lock guards its timers.
type liveness struct {
	conn   *Conn
	opened time.Time
	// lastRead is the time from opened until the last byte came.
	lastRead            atomic.Int64
	watchdog, heartbeat *time.Timer
	limit               time.Duration
}

func (l *liveness) init(c *Conn) {
	l.conn = c
	l.opened = time.Now()
}

// Read reads the transport.
func (l *liveness) Read(p []byte) (int, error) {
	n, err := l.conn.transport.Read(p)
	if n > 0 {
		l.lastRead.Store(int64(time.Since(l.opened)))
	}
	if received := l.conn.options.Received; received != nil {
		received(n)
	}
	return n, err
}

func (l *liveness) stopLocked() {
	for _, timer := range []*time.Timer{l.watchdog, l.heartbeat} {
		if timer != nil {
			timer.Stop()
		}
	}
}

// Silence is how long ago the last byte came.
func (c *Conn) Silence() time.Duration {
	return time.Since(c.liveness.opened) - time.Duration(c.liveness.lastRead.Load())
}

// LimitSilence makes the connection fail with ErrSilent once nothing has come for so long, in place of any earlier limit.
func (c *Conn) LimitSilence(limit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.liveness.limit = limit
	c.liveness.checkLocked()
}

func (l *liveness) checkLocked() {
	c := l.conn
	switch left := l.limit - c.Silence(); {
	case c.ctx.Err() != nil:
	case left <= 0:
		c.failLocked(ErrSilent)
	case l.watchdog != nil:
		l.watchdog.Reset(left)
	default:
		l.watchdog = time.AfterFunc(left, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			l.checkLocked()
		})
	}
}

// KeepAlive pings once in every interval, so that neither side finds a working connection silent.
func (c *Conn) KeepAlive(interval time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := &c.liveness
	last := time.Now()
	l.heartbeat = time.AfterFunc(interval, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		now := time.Now()
		if l.limit > 0 && Slept(last, now) > l.limit { // The other side has given the connection up by now.
			c.failLocked(errSlept)
		}
		last = now
		if c.ctx.Err() == nil {
			c.sender.ping()
			l.heartbeat.Reset(interval)
		}
	})
}

// Ping measures the round trip now.
func (c *Conn) Ping() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sender.ping()
}

// Slept returns how long the machine was suspended between two readings of the clock, if that was over a second.
// The monotonic clock stands still meanwhile, and the wall clock does not.
func Slept(before, now time.Time) time.Duration {
	if gap := now.Round(0).Sub(before.Round(0)) - now.Sub(before); gap > time.Second {
		return gap
	}
	return 0
}
