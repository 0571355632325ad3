package herdr

import (
	"context"
	"slices"
	"sync"
	"time"

	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// tracker knows where our panes are now. They are named by the id that they first had.
type tracker struct {
	client *client

	// refreshing keeps an older snapshot from being applied over a newer one.
	refreshing sync.Mutex
	mu         sync.Mutex
	panes      map[string]paneInfo
}

func (t *tracker) find(local string) (paneInfo, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	info, ok := t.panes[local]
	return info, ok
}

func (t *tracker) put(local string, info paneInfo) {
	t.refreshing.Lock()
	defer t.refreshing.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.panes[local] = info
}

func (t *tracker) forget(local string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.panes, local)
}

// refresh follows panes that have moved and forgets those that have closed.
func (t *tracker) refresh(ctx context.Context) (*snapshot, error) {
	t.refreshing.Lock()
	defer t.refreshing.Unlock()
	r, err := t.client.call(ctx, "session.snapshot", params{})
	if err != nil {
		return nil, err
	}
	now := r.Snapshot.Panes
	t.mu.Lock()
	defer t.mu.Unlock()
	for local, was := range t.panes {
		i := slices.IndexFunc(now, func(p paneInfo) bool { return was.TerminalID != "" && p.TerminalID == was.TerminalID })
		if i < 0 {
			i = slices.IndexFunc(now, func(p paneInfo) bool { return p.PaneID == was.PaneID })
		}
		if i < 0 {
			delete(t.panes, local)
		} else {
			t.panes[local] = now[i]
		}
	}
	return &r.Snapshot, nil
}

// callPane calls a method on one of our panes, wherever it is. A pane that has closed is no error.
func (t *tracker) callPane(ctx context.Context, local, method string, p params) error {
	for retried := false; ; retried = true {
		info, ok := t.find(local)
		if !ok {
			return nil
		}
		p.PaneID = info.PaneID
		if _, err := t.client.call(ctx, method, p); !isNotFound(err) {
			return err
		}
		if _, err := t.refresh(ctx); err != nil || retried {
			return err
		}
	}
}

// watch keeps one subscription open until ctx ends.
func (t *tracker) watch(ctx context.Context) {
	var backoff wire.Backoff
	for ctx.Err() == nil {
		start := time.Now()
		t.listen(ctx)
		if time.Since(start) > wire.MaxBackoff {
			backoff = wire.Backoff{}
		}
		syncutil.Sleep(ctx, backoff.Next())
	}
}

// listen takes each event only as a prompt to look again: herdr replays old ones to a new
// subscriber, and does not keep their order.
func (t *tracker) listen(ctx context.Context) {
	_, events, err := t.client.open(ctx, "events.subscribe", params{Subscriptions: []subscription{
		{"pane.moved"}, {"pane.closed"}, {"pane.exited"}, {"tab.closed"}, {"workspace.closed"},
	}})
	if err != nil {
		return
	}
	defer events.close()
	for more := true; more; more = events.lines.Scan() {
		if _, err := t.refresh(ctx); err != nil {
			return
		}
	}
}
