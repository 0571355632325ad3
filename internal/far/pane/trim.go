package pane

import (
	"runtime/debug"
	"sync"
	"time"
)

const (
	// trimAfter is how much output leaves enough garbage to be worth a collection.
	trimAfter = 1 << 20
	trimDelay = time.Second
)

// heapTrimmer gives memory back once a burst of output is over. The runtime would take minutes to.
type heapTrimmer struct {
	mu    sync.Mutex
	bytes int
	timer *time.Timer
}

func (t *heapTrimmer) output(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes += n
	if t.bytes < trimAfter {
		return
	}
	t.bytes = 0
	if t.timer == nil {
		t.timer = time.AfterFunc(trimDelay, debug.FreeOSMemory)
	}
	t.timer.Reset(trimDelay)
}
