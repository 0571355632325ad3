package transport

import (
	"sync"
	"time"
)

const (
	// connectPatience is for a host's first word, unless ConnectTimeout is set.
	connectPatience = 10 * time.Second
	// loginPatience is for each later step, which may wait on a directory service or a slow profile.
	loginPatience = time.Minute
	// personPatience is for a login that may wait for a browser or a phone.
	personPatience = 5 * time.Minute
	// slowLogin is when to start showing what a login prints, as it may say what it waits for.
	slowLogin = 2 * time.Second
)

// patience ends an attempt that makes no progress.
type patience struct {
	expire func(waited time.Duration)

	mu    sync.Mutex
	limit time.Duration
	held  int
	timer *time.Timer
}

// allow gives the next step so long. Zero is for ever.
func (p *patience) allow(limit time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit = limit
	p.restart()
}

// hold stops the clock while the user is being asked.
func (p *patience) hold() (resume func()) {
	add := func(n int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.held += n
		p.restart()
	}
	add(1)
	return func() { add(-1) }
}

func (p *patience) restart() {
	if p.timer != nil {
		p.timer.Stop()
	}
	if limit := p.limit; limit > 0 && p.held == 0 {
		p.timer = time.AfterFunc(limit, func() { p.expire(limit) })
	}
}
