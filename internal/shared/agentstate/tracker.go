package agentstate

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	// maxRecords is the fewest that the protocol lets a terminal keep.
	maxRecords = 64
	// maxChanges bounds the changes that wait for TakeChanges. The oldest go first.
	maxChanges = 32
	// afterInput is how long a bell or an exit counts as the answer to a key, and so as no news.
	afterInput = time.Second
	// dialogGuard covers the 0.7 s in which a new dialog of Claude Code drops keys, as meant for something else.
	dialogGuard = time.Second
)

// Tracker follows one pane. The zero value is ready, and it is not safe for concurrent use.
type Tracker struct {
	// records are in the order of their last report.
	records []record
	// guess counts while there is no record.
	guess     record
	lastInput time.Time
	guardEnds time.Time
	status    Status
	changes   []Status
}

// Status returns the pane's state now.
func (t *Tracker) Status() Status { return t.status }

// TakesKeysAt returns the time before which the program would drop an answer.
func (t *Tracker) TakesKeysAt() time.Time { return t.guardEnds }

// TakeChanges returns each status since the last call, in order.
func (t *Tracker) TakeChanges() []Status {
	changes := t.changes
	t.changes = nil
	return changes
}

// Report takes the pairs of an OSC 7501.
func (t *Tracker) Report(pairs string) {
	r, ok := parseReport(pairs)
	if !ok {
		return
	}
	t.guess = record{}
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
	t.guess = record{}
	t.records = slices.DeleteFunc(t.records, func(r record) bool { return r.state == Working || r.state == Blocked })
	t.update()
}

// Reset forgets the program, for a terminal reset or a new process.
func (t *Tracker) Reset() {
	t.guess = record{}
	t.records = nil
	t.update()
}

// Title takes a title that the program set. Older agents show a spinner there while they work.
func (t *Tracker) Title(title string) {
	first, _ := utf8.DecodeRuneInString(title)
	switch {
	case len(t.records) > 0:
		return
	case unicode.Is(unicode.Braille, first), strings.ContainsRune("◐◑◒◓", first):
		t.guess = record{state: Working}
	case t.guess.state == Working && first == '✳':
		t.guess = record{state: Idle}
	case t.guess.state != Blocked && first != '✳':
		t.guess = record{}
	}
	t.update()
}

// Bell takes a bell, by which a program that does not report asks for the user.
func (t *Tracker) Bell() {
	if len(t.records) == 0 && time.Since(t.lastInput) > afterInput {
		t.guess = record{state: Blocked, message: "rang the bell"}
		t.update()
	}
}

// Input says that something was typed into the pane, which answers a bell.
func (t *Tracker) Input() {
	t.lastInput = time.Now()
	if t.guess.state == Blocked {
		t.guess = record{}
		t.update()
	}
}

// Seen says that the user is at the pane, so that a result needs them no longer.
// That is no change of the program's, and so meets no wait for one.
func (t *Tracker) Seen() {
	if t.status.Exited || t.status.State != Done && t.status.State != Error {
		return
	}
	for i, r := range t.records {
		if r.state == Done || r.state == Error {
			t.records[i] = record{id: r.id, state: Idle}
		}
	}
	t.publish(t.summary(), t.status.Change)
}

// Exit takes the status with which the pane's process ended. A result that it reported stays, unless the status belies it.
func (t *Tracker) Exit(status int) {
	reported := t.status.State
	t.guess = record{}
	t.records = nil
	change := t.status.Change
	if time.Since(t.lastInput) > afterInput {
		change++
	}
	switch {
	case reported == Error, reported == Done && status == 0:
	case status == 0:
		t.publish(Status{State: Done, Message: "exited", Exited: true}, change)
	default:
		t.publish(Status{State: Error, Message: fmt.Sprintf("exited with status %d", status), Exited: true}, change)
	}
}

// summary is the root record, unless there is none or a task waits for an answer.
func (t *Tracker) summary() Status {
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
	chosen := t.guess
	if len(t.records) > 0 {
		chosen = slices.MinFunc(t.records, func(a, b record) int { return weight(a) - weight(b) })
	}
	return Status{State: chosen.state, Kind: chosen.kind, Message: chosen.message}
}

func (t *Tracker) update() {
	next := t.summary()
	sameText := next.Kind == t.status.Kind && next.Message == t.status.Message
	switch {
	case next.State != t.status.State, next.State == Blocked && !sameText: // another prompt is another change
		t.guardEnds = time.Time{}
		if slices.ContainsFunc(t.records, func(r record) bool { return r.state == Blocked && r.app == "claude-code" }) {
			t.guardEnds = time.Now().Add(dialogGuard)
		}
		t.publish(next, t.status.Change+1)
	case !sameText:
		t.publish(next, t.status.Change)
	}
}

func (t *Tracker) publish(next Status, change uint64) {
	next.Change = change
	next.Since = t.status.Since
	if change != t.status.Change || next.State != t.status.State {
		next.Since = time.Now().Unix()
	}
	t.status = next
	t.changes = append(slices.Delete(t.changes, 0, max(len(t.changes)+1-maxChanges, 0)), next)
}
