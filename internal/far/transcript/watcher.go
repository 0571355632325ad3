// Package transcript tells what the Claude Code in each pane does, from the transcripts that it keeps.
//
// It only reads. Transcripts are untrusted: an agent can write its own. They are read from an offset, on the
// watcher's one goroutine, and no faster than the journal takes their events, since a file can wait.
package transcript

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
)

const (
	// stallTimeout is how long the journal may have no room before that is reported.
	stallTimeout = 5 * time.Second
	// finishTimeout is how long the end of a workspace waits for what is unread.
	finishTimeout = 3 * time.Second
)

// Pane is a pane whose process runs.
type Pane struct {
	ID relay.SurfaceID
	// PID leads the session of the pane's processes.
	PID int
	// Working is set if its program reports that, and App is the name that it reports under.
	Working bool
	App     string
}

// Host is the workspace. The watcher calls it from one goroutine at a time, and holds no lock that Poke, Announce or Enable need.
type Host interface {
	Panes() []Pane
	// HasRoom reports whether more events can be taken without crowding out others.
	HasRoom() bool
	// Record takes events. Watcher.Saved, if it is called from here, is the state that follows them.
	Record([]Event)
}

// Watcher follows the agents of one workspace. It starts disabled.
type Watcher struct {
	host Host
	wake chan struct{}

	mu sync.Mutex
	// enabled is since when calls are wanted, or zero.
	enabled time.Time
	poked   map[relay.SurfaceID]time.Time
	// announced has the agents that have started since the last round, by pid.
	announced map[int]*follower

	// The rest belongs to Run, and then to Finish.
	followers map[int]*follower
	lines     *lineReader
	// searched is when all panes were last searched for agents, and stalled since when the host has had no room.
	searched, stalled time.Time
	stallReported     bool
	unfound           unfound
	sessions          sessions
}

// New returns a watcher that does nothing until Run and Enable are called.
func New(host Host) *Watcher {
	return &Watcher{
		host: host, wake: make(chan struct{}, 1), poked: map[relay.SurfaceID]time.Time{}, announced: map[int]*follower{},
		followers: map[int]*follower{}, unfound: unfound{},
	}
}

// Enable turns the watcher on or off. Calls that were made while it was off are never told. It does not block.
func (w *Watcher) Enable(on bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !on {
		w.enabled = time.Time{}
	} else if w.enabled.IsZero() {
		w.enabled = time.Now()
	}
	syncutil.TrySend(w.wake, struct{}{})
}

// Poke says that an agent may be about to start, work or end in a pane. It does not block.
func (w *Watcher) Poke(id relay.SurfaceID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.poked) == 0 {
		syncutil.TrySend(w.wake, struct{}{})
	}
	w.poked[id] = time.Now()
}

// Announce says that a process in a pane may be a Claude Code that is starting. It must be called while the process
// waits, since a run that a script starts can be over before the next look at all panes.
func (w *Watcher) Announce(id relay.SurfaceID, pid int) {
	f := newFollower(id, pid)
	if f == nil {
		w.Poke(id) // Under another name, only its note can tell.
		return
	}
	f.announced = time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.announced[pid] = f
	syncutil.TrySend(w.wake, struct{}{})
}

// Run follows the agents until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		case <-timer.C:
		}
		timer.Reset(w.round(time.Now(), false))
	}
}

// Finish reads what is left when the workspace ends, and turns the watcher off. Run must have returned.
func (w *Watcher) Finish() {
	deadline := time.Now().Add(finishTimeout)
	for pause := w.round(time.Now(), true); len(w.followers) > 0 && time.Now().Before(deadline); pause = w.round(time.Now(), true) {
		time.Sleep(pause)
	}
	for _, f := range w.followers {
		w.host.Record([]Event{f.event(Unread, fmt.Sprintf("the workspace ended with %d bytes of its transcripts unread", f.behind()))})
	}
	clear(w.followers)
	w.Enable(false)
}

// round looks once at all that is due, and returns the time until the next. In the last rounds every agent counts as ended.
func (w *Watcher) round(now time.Time, last bool) time.Duration {
	enabled, poked, announced := w.requests(now)
	if enabled.IsZero() {
		clear(w.followers)
		clear(w.unfound)
		w.sessions = sessions{}
		return time.Hour
	}
	for _, f := range announced {
		w.add(f, enabled)
	}
	period := agent.EmptyLook
	if len(w.followers) > 0 {
		period = agent.IdleLook
	}
	thorough := last || now.Sub(w.searched) >= period
	panes := w.host.Panes()
	if thorough {
		w.searched = now
		w.searchAll(panes, enabled)
	}
	for _, p := range panes {
		if thorough || !poked[p.ID] {
			continue
		}
		if _, hasTranscript := w.found(p.ID); !hasTranscript {
			w.search(p.ID, procinfo.Family(p.PID), enabled)
		}
	}
	next := period - now.Sub(w.searched)
	if len(poked) > 0 {
		next = agent.BusyLook
	}
	for _, pid := range slices.Sorted(maps.Keys(w.followers)) {
		f := w.followers[pid]
		f.Ended = f.Ended || last
		if poked[f.Pane] || slices.ContainsFunc(panes, func(p Pane) bool { return p.ID == f.Pane && p.Working }) {
			f.active = now
		}
		active := f.Ended || now.Sub(f.active) < agent.StaysActive
		if active || thorough {
			next = min(next, w.follow(f, now, thorough))
		}
	}
	w.reportUnfound(panes, now, last)
	return next
}

// requests returns what Enable, Poke and Announce have asked for.
func (w *Watcher) requests(now time.Time) (enabled time.Time, poked map[relay.SurfaceID]bool, announced []*follower) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.poked, func(_ relay.SurfaceID, at time.Time) bool { return now.Sub(at) > agent.Launch })
	poked = map[relay.SurfaceID]bool{}
	for id := range w.poked {
		poked[id] = true
	}
	announced = slices.Collect(maps.Values(w.announced))
	clear(w.announced)
	return w.enabled, poked, announced
}

// found reports whether a pane has an agent that is followed, and one with a transcript.
func (w *Watcher) found(id relay.SurfaceID) (hasAgent, hasTranscript bool) {
	for _, f := range w.followers {
		if f.Pane == id {
			hasAgent = true
			hasTranscript = hasTranscript || len(f.Sessions) > 0
		}
	}
	return hasAgent, hasTranscript
}

// searchAll finds the agents in all panes, and those that have ended. It looks at every process on the host.
func (w *Watcher) searchAll(panes []Pane, enabled time.Time) {
	var leaders []int
	for _, p := range panes {
		leaders = append(leaders, p.PID)
	}
	members := procinfo.Sessions(leaders)
	live := map[int]bool{}
	for _, p := range panes {
		w.search(p.ID, members[p.PID], enabled)
		for _, pid := range members[p.PID] {
			live[pid] = true
		}
	}
	for pid, f := range w.followers {
		// An agent may outlive its pane for a moment, and still write.
		f.Ended = f.Ended || !live[pid] && len(procinfo.Args(pid)) == 0
	}
}

// search finds the agents among a pane's processes.
func (w *Watcher) search(pane relay.SurfaceID, pids []int, enabled time.Time) {
	for _, pid := range pids {
		if f := w.followers[pid]; f != nil && (len(f.Sessions) > 0 || !f.announced.IsZero()) {
			continue
		}
		if f := newFollower(pane, pid); f != nil {
			w.add(f, enabled)
		}
	}
}

// add starts to follow an agent, or corrects what is known of one that has no transcript yet.
func (w *Watcher) add(f *follower, enabled time.Time) {
	known := w.followers[f.Process.PID]
	switch {
	case known == nil:
		if f.Since.Before(enabled) {
			f.Since = enabled
		}
		w.followers[f.Process.PID] = f
	case len(known.Sessions) == 0:
		known.announced = f.announced
		// It may have been first seen as `env`, before its variables were set.
		if !f.Process.Started.IsZero() && known.Process.ConfigDir != f.Process.ConfigDir {
			known.Process = f.Process
		}
	}
}

// follow reads a slice of each of an agent's files, and returns how soon it wants another turn.
func (w *Watcher) follow(f *follower, now time.Time, thorough bool) time.Duration {
	// This comes before the reading, so that an agent's last words are not missed.
	f.Ended = f.Ended || errors.Is(syscall.Kill(f.Process.PID, 0), syscall.ESRCH)
	thorough = thorough || f.Ended
	f.look(&w.sessions, now, thorough)
	if len(f.Sessions) > 0 {
		w.unfound.accountFor(f.Pane, now)
	}
	next := f.nextLook(now)
	if w.lines == nil {
		w.lines = newLineReader()
	}
	for _, s := range f.Sessions {
		for _, t := range s.files() {
			if !thorough && now.Sub(t.grew) > agent.StaysActive && t != &s.Main {
				continue
			}
			if !w.host.HasRoom() && t.behind() > 0 {
				w.reportStall(f, now)
				return agent.BusyLook
			}
			events, more := f.read(w.lines, s, t)
			if len(events) > 0 {
				w.stalled, w.stallReported = time.Time{}, false
				w.host.Record(events)
			}
			if more {
				next = 0
			}
		}
	}
	if f.Ended && next > 0 {
		w.drop(f, now)
	}
	return next
}

func (w *Watcher) drop(f *follower, now time.Time) {
	delete(w.followers, f.Process.PID)
	w.sessions.release(f.Sessions...)
	events := f.Calls.abandon()
	switch {
	case !f.Headless || len(f.Sessions) > 0 || f.Process.Transcript() != "":
	case f.announced.IsZero():
		w.unfound.sawWork(f.Pane, f.Since, now) // It may be only a wrapper, of a run that was followed.
	default:
		w.unfound.accountFor(f.Pane, now)
		events = append(events, Event{What: Unread, Pane: f.Pane, Detail: noRunTranscript})
	}
	if len(events) > 0 {
		w.host.Record(events)
	}
}

func (w *Watcher) reportStall(f *follower, now time.Time) {
	if w.stalled.IsZero() {
		w.stalled = now
	}
	if !w.stallReported && now.Sub(w.stalled) >= stallTimeout {
		w.stallReported = true
		w.host.Record([]Event{f.event(Unread, "the journal holds as many calls as it may; the later ones follow once those are on record, as when you attach")})
	}
}

// saved is what a daemon hands to the next.
type saved struct {
	Enabled   time.Time         `json:"enabled"`
	Followers map[int]*follower `json:"followers"`
}

// Saved returns the watcher's state. It may be called only from Host.Record, or while Run is not running.
func (w *Watcher) Saved() json.RawMessage {
	w.mu.Lock()
	enabled := w.enabled
	w.mu.Unlock()
	data, _ := json.Marshal(saved{enabled, w.followers}) // it is plain data
	return data
}

// Restore goes on from what Saved returned. It must be called before Run.
func (w *Watcher) Restore(data json.RawMessage) error {
	s := saved{Followers: w.followers}
	err := json.Unmarshal(data, &s)
	w.enabled = s.Enabled
	w.sessions.taken = map[string]bool{}
	for _, f := range w.followers {
		for _, s := range f.Sessions {
			w.sessions.taken[s.Main.Path] = true
		}
	}
	return err
}
