package transcript

import (
	"maps"
	"slices"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/relay"
)

const (
	noTranscript    = "no transcript of it was found"
	noRunTranscript = "a `claude -p` ran in it, and no transcript of that was found"
)

// unfound finds the panes in which Claude Code works with no transcript. One that has had no prompt has none either.
type unfound map[relay.SurfaceID]*sighting

type sighting struct {
	// found is when the pane was last accounted for, and working since when it has worked without a transcript.
	found, working time.Time
	reported       bool
}

// accountFor says that the pane's work so far has a transcript, or was reported to have none.
func (u unfound) accountFor(id relay.SurfaceID, now time.Time) { u[id] = &sighting{found: now} }

// sawWork notes work by a Claude Code that has run since start.
func (u unfound) sawWork(id relay.SurfaceID, start, now time.Time) {
	if u[id] == nil {
		u[id] = &sighting{}
	}
	if s := u[id]; s.working.IsZero() && s.found.Before(start) {
		s.working = now
	}
}

// reportUnfound tells, once, of each pane whose calls cannot be known. It forgets the panes that are over.
func (w *Watcher) reportUnfound(panes []Pane, now time.Time, last bool) {
	open := map[relay.SurfaceID]bool{}
	for _, p := range panes {
		open[p.ID] = !last
		if hasAgent, hasTranscript := w.found(p.ID); p.Working && (hasAgent || p.App == agent.Claude.App) && !hasTranscript {
			w.unfound.sawWork(p.ID, now.Add(-agent.IdleLook), now)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(w.unfound)) {
		s := w.unfound[id]
		hasAgent, _ := w.found(id)
		isOver := !open[id] && !hasAgent
		if !s.reported && !s.working.IsZero() && (isOver || now.Sub(s.working) >= agent.FirstRecord) {
			s.reported = true
			w.host.Record([]Event{{What: Unread, Pane: id, Detail: noTranscript}})
		}
		if isOver {
			delete(w.unfound, id)
		}
	}
}
