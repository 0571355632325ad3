package footprint

import (
	"runtime"
	"sync"
)

// StartThreads leaves the runtime with so many idle threads. Go starts them on demand, and dies if the
// account is at its process limit then, so a process that must not die starts all that it needs ahead.
func StartThreads(count int) {
	var locked, released sync.WaitGroup
	locked.Add(count)
	for range count {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread() // the thread then idles, and is never ended
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}
