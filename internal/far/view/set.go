package view

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/pane"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// visibilityInterval is the least time between two questions of what is in view.
const visibilityInterval = 500 * time.Millisecond

// Set is the views of one link.
type Set struct {
	// ctx ends when the link stops being the workspace's.
	ctx   context.Context
	conn  *link.Conn
	panes *pane.Set
	// backlogged has a value when it matters which views are visible.
	backlogged chan struct{}

	mu    sync.Mutex
	views map[*view]bool
	ended sync.Cond
}

// NewSet returns a set with no views.
func NewSet(ctx context.Context, conn *link.Conn, panes *pane.Set) *Set {
	s := &Set{ctx: ctx, conn: conn, panes: panes, backlogged: make(chan struct{}, 1), views: map[*view]bool{}}
	s.ended.L = &s.mu
	return s
}

// Serve serves wire.ViewPane. It calls attached once the view gets all of the pane's output, or cannot be opened.
func (s *Set) Serve(stream *link.Stream, open wire.Open, attached func()) error {
	t := s.panes.Get(open.Surface)
	if t == nil { // The pane's closing is on its way to the proxy.
		attached()
		return nil
	}
	v := &view{set: s, pane: open.Surface, stream: stream, terminal: t}
	v.shown = pane.NewView(t, v, open)
	var lost bool
	v.keyboard, lost = t.Keyboard(open.Input)
	stream.Gather()
	stream.SetClass(link.Visible)
	if lost {
		v.tell(wire.InputLost)
	}
	s.add(v)
	defer s.remove(v)
	v.shown.Attach(open.Size)
	defer v.shown.Detach()
	attached()
	stream.Push(v.take)
	return v.follow(s.ctx)
}

func (s *Set) add(v *view) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.views[v] = true
}

func (s *Set) remove(v *view) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.views, v)
	s.ended.Broadcast()
}

// AwaitNone blocks until every view has ended, as each does once its pane has closed and its last output has left.
func (s *Set) AwaitNone() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.views) > 0 {
		s.ended.Wait()
	}
}

// FollowVisibility asks near what is in view, until the link ends. Only a backlog calls for that, so an idle workspace asks nothing.
func (s *Set) FollowVisibility() {
	for {
		select {
		case <-s.backlogged:
		case <-s.ctx.Done():
			return
		}
		visibility, err := wire.AskVisibility.Call(s.ctx, s.conn, link.Empty{})
		if err == nil {
			s.setVisibility(visibility)
		}
		syncutil.Sleep(s.ctx, visibilityInterval)
	}
}

func (s *Set) setVisibility(visibility wire.Visibility) {
	s.mu.Lock()
	views := slices.Collect(maps.Keys(s.views))
	s.mu.Unlock()
	told := map[relay.SurfaceID]pane.Priority{}
	for _, id := range visibility.Focused {
		told[id] = pane.Focused
	}
	for _, id := range visibility.Hidden {
		told[id] = pane.Hidden
	}
	for _, v := range views {
		v.shown.SetVisibility(told[v.pane]) // Any other is pane.Seen.
	}
}
