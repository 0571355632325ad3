package alert

import (
	"slices"
	"time"

	"tethermux/internal/shared/agentstate"
	"tethermux/relay"
)

const (
	// relayDelay lets a teammate report the prompt that its lead shows. They are about a second apart.
	relayDelay = 2 * time.Second
	// exitDelay lets a workspace end first, so that a command that fails under the user's eyes alerts nobody.
	exitDelay = 500 * time.Millisecond
	// maxWaiting bounds the alerts of panes that have closed. The oldest go first.
	maxWaiting = 256
)

// Alert is a change that the user wants to hear of.
type Alert struct {
	Pane   relay.SurfaceID
	Status agentstate.Status
	due    time.Time
}

// Queue keeps at most one alert for each pane, and drops it if the pane moves on before it is taken.
// The zero value is ready, and it is not safe for concurrent use.
type Queue struct {
	current map[relay.SurfaceID]agentstate.Status
	waiting []Alert
	limit   Limit
}

// Observe takes a pane's status, and queues an alert if that is new and wanted.
func (q *Queue) Observe(now time.Time, pane relay.SurfaceID, status agentstate.Status, wanted bool) {
	if q.current == nil {
		q.current = map[relay.SurfaceID]agentstate.Status{}
	}
	before := q.current[pane]
	q.current[pane] = status
	if status.Change == before.Change && status.State == before.State {
		return
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(a Alert) bool { return a.Pane == pane })
	if wanted && status.Change != before.Change {
		a := Alert{Pane: pane, Status: status, due: now}
		if status.Relayed() {
			a.due = now.Add(relayDelay)
		} else if status.Exited {
			a.due = now.Add(exitDelay)
		}
		q.waiting = append(slices.Delete(q.waiting, 0, max(len(q.waiting)+1-maxWaiting, 0)), a)
	}
	for _, other := range q.current {
		if other.Kind == agentstate.Permission && !other.Relayed() {
			q.waiting = slices.DeleteFunc(q.waiting, func(a Alert) bool { return a.Status.Relayed() })
			break
		}
	}
}

// Close forgets a pane. Its result is still told, but its question can no longer be answered.
func (q *Queue) Close(pane relay.SurfaceID) {
	delete(q.current, pane)
	q.waiting = slices.DeleteFunc(q.waiting, func(a Alert) bool { return a.Pane == pane && a.Status.State == agentstate.Blocked })
}

// Current reports whether an alert that was taken still says what is so.
func (q *Queue) Current(a Alert) bool {
	status, open := q.current[a.Pane]
	if !open {
		return a.Status.State != agentstate.Blocked
	}
	return status.Change == a.Status.Change && status.State == a.Status.State
}

// Take returns the alerts that are due, and how long it is until the next one; 0 if there is none.
func (q *Queue) Take(now time.Time) (due []Alert, next time.Duration) {
	q.waiting = slices.DeleteFunc(q.waiting, func(a Alert) bool {
		wait := a.due.Sub(now)
		if wait <= 0 {
			wait = q.limit.Take(now)
		}
		if wait == 0 {
			due = append(due, a)
		} else if next == 0 || wait < next {
			next = wait
		}
		return wait == 0
	})
	return due, next
}

// Drain returns the latest alerts whether or not they are due, for a workspace that is ending.
func (q *Queue) Drain() []Alert {
	rest := q.waiting[max(len(q.waiting)-burst, 0):]
	q.waiting = nil
	return rest
}
