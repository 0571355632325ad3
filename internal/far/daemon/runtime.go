package daemon

import (
	"runtime"
	"runtime/debug"
	"sync"
)

const (
	// maxProcs is more than a daemon keeps busy. Each further one may want a thread at any time.
	maxProcs = 4
	// spareThreads covers those, and the system calls that block at one time.
	spareThreads = maxProcs + 8
)

// tuneRuntime trades collector time, of which pane bytes need none, for a small heap. It also starts
// every thread that the daemon should need: Go starts them on demand, and dies if the account is at its process limit then.
func tuneRuntime() {
	debug.SetGCPercent(40)
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), maxProcs))
	var locked, released sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread() // the thread then idles, and is never ended
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}
