package agentstate

import (
	"slices"
	"strings"
)

const (
	// maxRecords is the fewest that the protocol lets a terminal keep.
	maxRecords = 64
	// maxChanges bounds the changes that wait for TakeChanges. The oldest go first.
	maxChanges = 32
)

// Report is what a program says of itself now. The zero value is that of one that says nothing.
type Report struct {
	State   State  `json:"state,omitempty"`
	Kind    Kind   `json:"kind,omitempty"`
	Message string `json:"message,omitempty"`
	App     string `json:"app,omitempty"`
	// Tasks are the ids of its tasks that are at work.
	Tasks []string `json:"tasks,omitempty"`
}

func (r Report) equal(other Report) bool {
	return r.State == other.State && r.Kind == other.Kind && r.Message == other.Message && r.App == other.App && slices.Equal(r.Tasks, other.Tasks)
}

// Tracker keeps the reports of one pane. The zero value is ready, and it is not safe for concurrent use.
type Tracker struct {
	// records are in the order of their last report.
	records []record
	current Report
	changes []Report
}

// Current returns what the program says now.
func (t *Tracker) Current() Report { return t.current }

// TakeChanges returns all that it has said since the last call, in order.
func (t *Tracker) TakeChanges() []Report {
	changes := t.changes
	t.changes = nil
	return changes
}

// Records returns the pairs that, given to Report in order, bring a new tracker to the same state.
func (t *Tracker) Records() (pairs []string) {
	for _, r := range t.records {
		pairs = append(pairs, r.pairs)
	}
	return pairs
}

// Report takes the pairs of an OSC 7501.
func (t *Tracker) Report(pairs string) {
	r, ok := parseReport(pairs)
	if !ok {
		return
	}
	t.records = slices.DeleteFunc(t.records, func(old record) bool {
		return old.id == r.id || r.state == cleared && (r.id == "" || strings.HasPrefix(old.id, r.id+"/"))
	})
	if r.state != cleared {
		t.records = append(t.records, r)
	}
	if len(t.records) > maxRecords {
		oldest := slices.IndexFunc(t.records, func(old record) bool { return old.id != "" })
		t.records = slices.Delete(t.records, oldest, oldest+1)
	}
	t.update()
}

// Prompt says that a shell shows its prompt (OSC 133 A), so the program that reported has ended.
func (t *Tracker) Prompt() {
	t.records = slices.DeleteFunc(t.records, func(r record) bool { return r.state == Working || r.state == Blocked })
	t.update()
}

// Reset forgets the program, for a terminal reset or a new process.
func (t *Tracker) Reset() {
	t.records = nil
	t.update()
}

// summary is the root record, unless there is none or a task waits for an answer.
func (t *Tracker) summary() Report {
	if len(t.records) == 0 {
		return Report{}
	}
	weight := func(r record) int {
		switch {
		case r.state == Blocked && r.id == "":
			return 0
		case r.state == Blocked:
			return 1
		case r.id == "":
			return 2
		}
		return 2 + r.state.Rank()
	}
	chosen := slices.MinFunc(t.records, func(a, b record) int { return weight(a) - weight(b) })
	report := Report{State: chosen.state, Kind: chosen.kind, Message: chosen.message, App: chosen.app}
	for _, r := range t.records {
		if r.id != "" && r.state == Working {
			report.Tasks = append(report.Tasks, r.id)
		}
	}
	return report
}

func (t *Tracker) update() {
	if next := t.summary(); !next.equal(t.current) {
		t.current = next
		t.changes = append(slices.Delete(t.changes, 0, max(len(t.changes)+1-maxChanges, 0)), next)
	}
}
