package transport

import (
	"sync"
	"time"
)

const (
	// defaultConnectTimeout is for a host's first bytes, unless ConnectTimeout is set.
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

// allow sets the time limit of the next step. Zero means none.
func (w *watchdog) allow(limit time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = limit
	w.restartLocked()
}

// allowMeanwhile sets a limit until resume is called, which starts the earlier one again.
func (w *watchdog) allowMeanwhile(limit time.Duration) (resume func()) {
	w.mu.Lock()
	earlier := w.limit
	w.mu.Unlock()
	w.allow(limit)
	return func() { w.allow(earlier) }
}

// stop ends the watchdog for good.
func (w *watchdog) stop() { w.pause() }

// pause stops the timer while the user is being asked.
func (w *watchdog) pause() (resume func()) {
	add := func(n int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.pauses += n
		w.restartLocked()
	}
	add(1)
	return func() { add(-1) }
}

func (w *watchdog) restartLocked() {
	if w.timer != nil {
		w.timer.Stop()
	}
	if limit := w.limit; limit > 0 && w.pauses == 0 {
		w.timer = time.AfterFunc(limit, func() { w.expire(limit) })
	}
}
