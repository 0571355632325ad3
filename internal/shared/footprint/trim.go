// Package footprint gives memory and processors back to the system after a burst of work.
package footprint

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// trimAfter is how many bytes of work leave enough behind to be worth a trim.
	trimAfter = 1 << 20
	// A burst of work is over when quietBytes take longer than quietTime.
	quietBytes = 64 << 10
	quietTime  = time.Second

	// SetupWork is what to note for opening or resizing a pane or replacing a link, which moves few bytes but allocates many.
	SetupWork = trimAfter / 4
)

// Trimmer gives memory back once a burst of work is over. The runtime would take minutes to.
// It is safe for concurrent use, and a nil Trimmer does nothing.
type Trimmer struct {
	shrink func()
	// trimming keeps two trims from overlapping.
	trimming sync.Mutex

	mu sync.Mutex
	// due is the work that is left until the timer is set again.
	due   int
	timer *time.Timer
}

// NewTrimmer counts the program's start as a burst. Each trim first calls shrink, which lets go of what its owner can do without.
func NewTrimmer(shrink func()) *Trimmer { return &Trimmer{shrink: shrink} }

// Note counts so many bytes of work. It does not block.
func (t *Trimmer) Note(bytes int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due -= bytes
	if t.due > 0 {
		return
	}
	t.due = quietBytes
	if t.timer == nil {
		t.timer = time.AfterFunc(quietTime, t.trim)
	}
	t.timer.Reset(quietTime)
}

func (t *Trimmer) trim() {
	t.mu.Lock()
	t.due = trimAfter
	t.mu.Unlock()

	t.trimming.Lock()
	defer t.trimming.Unlock()
	t.shrink()
	runtime.GC() // a sync.Pool keeps its buffers through one collection
	debug.FreeOSMemory()
}
