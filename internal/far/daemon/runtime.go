package daemon

import (
	"runtime"
	"runtime/debug"

	"tethermux/internal/shared/footprint"
)

const (
	// maxProcs is more than a daemon keeps busy. Each further one may want a thread at any time.
	maxProcs = 4
	// spareThreads covers those, and the system calls that block at one time.
	spareThreads = maxProcs + 8
)

// tuneRuntime trades collector time, of which pane bytes need none, for a small heap.
func tuneRuntime() {
	debug.SetGCPercent(40)
	footprint.ShareProcessors(min(runtime.GOMAXPROCS(0), maxProcs))
	footprint.StartThreads(spareThreads)
}
