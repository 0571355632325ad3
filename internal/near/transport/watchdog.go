package transport

import (
	"sync"
	"time"
)

const (
	// defaultConnectTimeout is for a host's first word, unless ConnectTimeout is set.
	defaultConnectTimeout = 10 * time.Second
	// stepTimeout is for each later step, which may wait on a directory service or a slow profile.
	stepTimeout = time.Minute
	// personTimeout is for a login that may wait for a browser or a phone.
	personTimeout = 5 * time.Minute
	// slowLogin is when to start showing what a login prints, as it may say what it waits for.
	slowLogin = 2 * time.Second
)

// watchdog ends an attempt that makes no progress.
type watchdog struct {
	expire func(waited time.Duration)

	mu     sync.Mutex
	limit  time.Duration
	pauses int
	timer  *time.Timer
}

// allow gives the next step so long. Zero is for ever.
func (p *watchdog) allow(limit time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit = limit
	p.restartLocked()
}

// pause stops the timer while the user is being asked.
func (p *watchdog) pause() (resume func()) {
	add := func(n int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.pauses += n
		p.restartLocked()
	}
	add(1)
	return func() { add(-1) }
}

func (p *watchdog) restartLocked() {
	if p.timer != nil {
		p.timer.Stop()
	}
	if limit := p.limit; limit > 0 && p.pauses == 0 {
		p.timer = time.AfterFunc(limit, func() { p.expire(limit) })
	}
}
