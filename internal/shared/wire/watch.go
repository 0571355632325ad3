package wire

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"tethermux/relay"
)

// maxWatched bounds what a host can make a watcher keep. It is far above the panes of any workspace.
const maxWatched = 8192

// News is an event of Watch. A whole Status is one too.
type News struct {
	Status

	// Partial is set if it has only the panes that differ from those before.
	Partial bool `json:"partial,omitempty"`
	// Left has the panes that are no longer open, and Forgotten those that are no longer listed as closed.
	Left      []relay.SurfaceID `json:"left,omitempty"`
	Forgotten []relay.SurfaceID `json:"forgotten,omitempty"`
}

// Since returns what a watcher that knows the earlier status must be told.
func (s Status) Since(earlier Status) News {
	news := News{Status: s, Partial: true}
	news.Panes, news.Left = difference(earlier.Panes, s.Panes)
	news.Closed, news.Forgotten = difference(earlier.Closed, s.Closed)
	return news
}

// After returns the status that the news makes of this one.
func (s Status) After(news News) Status {
	next := news.Status
	if !news.Partial {
		return next
	}
	next.Panes = merge(s.Panes, news.Panes, news.Left)
	slices.SortFunc(next.Panes, func(a, b Pane) int { return cmp.Compare(a.ID, b.ID) })
	next.Closed = merge(s.Closed, news.Closed, news.Forgotten)
	return next
}

func difference(before, now []Pane) (changed []Pane, removed []relay.SurfaceID) {
	known := make(map[relay.SurfaceID]*Pane, len(before))
	for i := range before {
		known[before[i].ID] = &before[i]
	}
	for i := range now {
		if !reflect.DeepEqual(known[now[i].ID], &now[i]) {
			changed = append(changed, now[i])
		}
		delete(known, now[i].ID)
	}
	return changed, slices.Collect(maps.Keys(known))
}

// merge puts the changed panes last, which keeps closed ones in the order in which they closed.
func merge(before, changed []Pane, removed []relay.SurfaceID) []Pane {
	outdated := map[relay.SurfaceID]bool{}
	for _, id := range removed {
		outdated[id] = true
	}
	for i := range changed {
		outdated[changed[i].ID] = true
	}
	merged := append(slices.DeleteFunc(slices.Clone(before), func(p Pane) bool { return outdated[p.ID] }), changed...)
	return merged[:min(len(merged), maxWatched)]
}
