package daemon

import (
	"runtime/debug"
	"sync"
	"time"
)

const (
	// tidyAfter is how much output leaves enough garbage to be worth a collection.
	tidyAfter = 1 << 20
	tidyQuiet = time.Second
)

// tidier gives memory back once a burst of output is over. The runtime would take minutes to.
type tidier struct {
	mu    sync.Mutex
	bytes int
	timer *time.Timer
}

func (t *tidier) output(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bytes += n; t.bytes < tidyAfter {
		return
	}
	if t.bytes = 0; t.timer == nil {
		t.timer = time.AfterFunc(tidyQuiet, debug.FreeOSMemory)
	}
	t.timer.Reset(tidyQuiet)
}
