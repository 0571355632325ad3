package proxy

import (
	"sync"

	"tethermux/internal/near/view"
	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
)

// localPane is a terminal on this machine that shows a pane: the proxy's own, or a bridge's.
type localPane struct {
	view *view.View
	// The display's lock guards pane and watching.
	pane     relay.SurfaceID
	watching bool
	// dismissed has a bridge's exit status, once it is to exit.
	dismissed chan int

	// mu orders the acquiring and releasing of the terminal, and guards closed.
	mu     sync.Mutex
	closed bool
}

func (lp *localPane) dismiss(status int) { syncutil.TrySend(lp.dismissed, status) }

func (lp *localPane) watch(request view.Request) {
	lp.watching = true
	lp.view.Watch(request)
}

func (lp *localPane) unwatch() {
	lp.watching = false
	lp.view.Unwatch()
}

// release gives the terminal back until acquire.
func (lp *localPane) release() {
	lp.mu.Lock()
	defer lp.mu.Unlock()
	if !lp.closed {
		lp.view.Release()
	}
}

func (lp *localPane) acquire() {
	lp.mu.Lock()
	defer lp.mu.Unlock()
	if !lp.closed {
		lp.view.Acquire()
	}
}

// close gives the terminal back for good.
func (lp *localPane) close() {
	lp.mu.Lock()
	defer lp.mu.Unlock()
	lp.closed = true
	lp.view.Release()
	lp.view.Terminal().Close()
}
