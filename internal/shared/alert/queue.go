package alert

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
)

const (
	// After a burst of alerts, there is one in each interval.
	burst    = 6
	interval = 3 * time.Second
	// exitDelay lets a workspace end first, so that a command that fails under the user's eyes alerts nobody.
	exitDelay = 500 * time.Millisecond
	// maxWaiting bounds the alerts of panes that have closed. The oldest go first.
	maxWaiting = 256
)

// Alert is a pane's change of state.
type Alert struct {
	Pane   relay.SurfaceID
	Name   string
	Status agentstate.Status
	// HostProgram is the path of the binary that takes an answer on the host.
	HostProgram string `json:",omitempty"`
	// AttendedUntil is the time until which the user is taken to be looking at the pane.
	AttendedUntil time.Time `json:",omitzero"`
	due           time.Time
}

// Event describes the alert to a notifier, with every text redacted.
func (a Alert) Event(workspace, host string, redactor *redact.Redactor) Event {
	e := Event{
		Workspace: redactor.Text(workspace), Host: redactor.Text(host), Pane: a.Pane, Name: redactor.Text(a.Name),
		State: a.Status.State, Kind: a.Status.Kind, Message: fault.Text(redactor.Text(a.Status.Message)),
	}
	e.Text = e.Workspace + ": " + e.Summary()
	if prompt := a.Status.Prompt; prompt != nil {
		e.Prompt = prompt.ID
		e.Answer = fault.Text(fault.ShellWords([]string{cmp.Or(a.HostProgram, "tethermux-host"), "answer", e.Workspace, prompt.ID}))
	}
	return e
}

// Queue keeps at most one alert for each pane, and drops it if the pane moves on before its turn.
// No method but Next waits.
type Queue struct {
	wake chan struct{}

	mu      sync.Mutex
	current map[relay.SurfaceID]agentstate.Status
	waiting []Alert
	// rested is when a whole burst will be allowed again.
	rested time.Time
}

// NewQueue returns a queue that knows no pane.
func NewQueue() *Queue {
	return &Queue{wake: make(chan struct{}, 1), current: map[relay.SurfaceID]agentstate.Status{}}
}

// Observe takes a pane's state, and queues an alert if that is a new one and is listed in on.
func (q *Queue) Observe(a Alert, on []agentstate.State) {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.current[a.Pane]
	q.current[a.Pane] = a.Status
	if same(before, a.Status) {
		q.reviseLocked(a)
		return
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(old Alert) bool { return old.Pane == a.Pane })
	// Short commands come and go in panes all the time.
	routine := a.Status.Exited && a.Status.State == agentstate.Done && a.Pane != relay.Lead
	// A user who has just typed sees the result. A prompt is only put off, since they may have left after all.
	seen := a.Status.State != agentstate.Blocked && time.Now().Before(a.AttendedUntil)
	if a.Status.Change != before.Change && slices.Contains(on, a.Status.State) && !routine && !seen && !a.Status.Relayed {
		q.addLocked(a)
	}
}

// reviseLocked gives an alert that still waits the pane's latest words for the same state.
func (q *Queue) reviseLocked(a Alert) {
	for i := range q.waiting {
		if q.waiting[i].Pane == a.Pane {
			q.waiting[i].Status = a.Status
		}
	}
}

func same(a, b agentstate.Status) bool { return a.Change == b.Change && a.State == b.State }

func (q *Queue) addLocked(a Alert) {
	a.due = time.Now()
	if a.Status.State == agentstate.Blocked {
		a.due = a.due.Add(max(agent.BriefPrompt, time.Until(a.AttendedUntil)))
	} else if a.Status.Exited {
		a.due = a.due.Add(exitDelay)
	}
	q.waiting = append(slices.Delete(q.waiting, 0, max(len(q.waiting)+1-maxWaiting, 0)), a)
	syncutil.TrySend(q.wake, struct{}{})
}

// Retry queues an alert again that may not have arrived, unless its pane has moved on.
func (q *Queue) Retry(a Alert) {
	q.mu.Lock()
	defer q.mu.Unlock()
	status, open := q.current[a.Pane]
	if open && same(status, a.Status) || !open && a.Status.State != agentstate.Blocked {
		q.addLocked(a)
	}
}

// IsCurrent reports whether an alert's pane is open, and has not moved on.
func (q *Queue) IsCurrent(a Alert) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	status, open := q.current[a.Pane]
	return open && same(status, a.Status)
}

// Waiting returns the alerts whose turn has not come.
func (q *Queue) Waiting() []Alert {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.waiting)
}

// Forget drops a pane that has closed. Its result is still told, but its question can no longer be answered.
func (q *Queue) Forget(pane relay.SurfaceID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.current, pane)
	q.waiting = slices.DeleteFunc(q.waiting, func(a Alert) bool { return a.Pane == pane && a.Status.State == agentstate.Blocked })
}

// Next waits for an alert whose turn has come. It returns false once ctx has ended.
func (q *Queue) Next(ctx context.Context) (Alert, bool) {
	for ctx.Err() == nil {
		a, wait := q.take()
		if a != nil {
			return *a, true
		}
		var due <-chan time.Time
		if wait > 0 {
			due = time.After(wait)
		}
		select {
		case <-due:
		case <-q.wake:
		case <-ctx.Done():
		}
	}
	return Alert{}, false
}

// take returns an alert whose turn has come, or else how long it is until one's does; 0 if none waits.
func (q *Queue) take() (*Alert, time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		return nil, 0
	}
	slices.SortStableFunc(q.waiting, func(a, b Alert) int { return a.due.Compare(b.due) })
	a := q.waiting[0]
	now := time.Now()
	debt := max(q.rested.Sub(now), 0)
	if wait := max(a.due.Sub(now), debt-(burst-1)*interval); wait > 0 {
		return nil, wait
	}
	q.rested = now.Add(debt + interval)
	q.waiting = q.waiting[1:]
	return &a, 0
}

// Drain returns the latest alerts whether or not they are due, for a workspace that is ending.
func (q *Queue) Drain() []Alert {
	q.mu.Lock()
	defer q.mu.Unlock()
	rest := q.waiting[max(len(q.waiting)-burst, 0):]
	q.waiting = nil
	return rest
}
