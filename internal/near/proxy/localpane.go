package proxy

import (
	"sync"
	"time"

	"tethermux/internal/near/bridge"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// localPane is a terminal on this machine that shows a pane: the proxy's own, or a bridge's.
type localPane struct {
	view *bridge.View
	// The display's lock guards pane, link and stream. Link is nil while no pane is watched.
	pane   relay.SurfaceID
	link   *link
	stream uint32
	// repaint ends a banner. The display's lock guards it.
	repaint *time.Timer
	// dismissed has a bridge's exit status, once it is to exit.
	dismissed chan int

	// mu orders the acquiring and releasing of the terminal, and guards closed.
	mu     sync.Mutex
	closed bool
}

func (lp *localPane) dismiss(status int) { syncutil.TrySend(lp.dismissed, status) }

// watch opens a stream and shows it.
func (lp *localPane) watch(l *link, stream uint32, request wire.Open) {
	lp.link, lp.stream = l, stream
	l.views.Store(stream, lp.view)
	lp.view.Watch(&l.Link, stream, request)
}

func (lp *localPane) unwatch() {
	if lp.link != nil {
		lp.link.views.Delete(lp.stream)
		lp.link = nil
	}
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
