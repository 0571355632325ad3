package transcript

import (
	"maps"
	"slices"
	"time"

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

// due returns an event for each pane that has worked since before a time, once. It forgets the panes that are not kept.
func (u unfound) due(before time.Time, keep func(relay.SurfaceID) bool) (events []Event) {
	for _, id := range slices.Sorted(maps.Keys(u)) {
		s := u[id]
		if !s.reported && !s.working.IsZero() && (!s.working.After(before) || !keep(id)) {
			s.reported = true
			events = append(events, Event{What: Unread, Pane: id, Detail: noTranscript})
		}
		if !keep(id) {
			delete(u, id)
		}
	}
	return events
}
