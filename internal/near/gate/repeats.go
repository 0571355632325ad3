package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/relay"
)

const (
	// singleRepeats is how many records of a run are written one by one. The rest are counted.
	singleRepeats = 4
	// A run ends after a pause of repeatPause. While it lasts, its count is written every repeatPeriod.
	repeatPause  = time.Second
	repeatPeriod = 10 * time.Second
	// maxRuns and maxKey bound the memory of runs. A record beyond either is written by itself.
	maxRuns = 256
	maxKey  = 64 << 10
)

// repeats merges a run of like records into one with a count, so that a flood takes little of the log.
type repeats struct {
	runs map[string]*run
	// entries is the key of the one run of the host's entries. Any other entry ends it, since the log holds entries in order.
	entries string
}

type run struct {
	seen int
	// counted is the last record, and its Count the number of those that are not written yet.
	counted audit.Record
	// first and last are when the uncounted records began and ended, by the host's clock if it gave one.
	first, last time.Time
	// arrived is when the last record came, by this machine's.
	arrived time.Time
}

// repeatKey is the same for records that may be merged, and empty for one that must stand by itself:
// whatever started a process, typed or is flagged, and whatever a later record refers to.
func repeatKey(r audit.Record) string {
	acts := r.Method == relay.MethodRunShell || r.Method.Known() && r.Method.Kind() == relay.Gated
	if acts && r.Decision == audit.Allow || r.Flag != "" || r.Supersedes != 0 || r.Event != audit.Decision && r.What != audit.Unsupported {
		return ""
	}
	return fmt.Sprintf("%t %q %q %s", r.Number > 0,
		[]string{r.Daemon, r.Policy, r.Decision, r.DecidedBy, string(r.Code), r.Caller, string(r.Method), r.SurfaceID},
		r.Argv, relay.EncodeParams(r.Params))
}

// add returns the records to write now, in order.
func (rs *repeats) add(r audit.Record, now time.Time) (due []audit.Record) {
	key := repeatKey(r)
	at := cmp.Or(r.HostTime, now)
	if r.Number > 0 && key != rs.entries {
		due = rs.end(rs.entries, due)
		rs.entries = key
	}
	if current := rs.runs[key]; current != nil && at.Sub(current.last).Abs() >= repeatPause {
		due = rs.end(key, due)
	}
	current := rs.runs[key]
	if current == nil {
		if key == "" || len(key) > maxKey || len(rs.runs) >= maxRuns {
			return append(due, r)
		}
		if rs.runs == nil {
			rs.runs = map[string]*run{}
		}
		current = &run{}
		rs.runs[key] = current
	}
	current.seen++
	current.last = at
	current.arrived = now
	if current.seen <= singleRepeats {
		return append(due, r)
	}
	if current.counted.Count == 0 {
		current.first = at
	}
	r.Count = current.counted.Count + 1
	current.counted = r
	if at.Sub(current.first) >= repeatPeriod {
		due = current.take(due)
	}
	return due
}

// take appends the record of what has been counted, if anything has.
func (r *run) take(due []audit.Record) []audit.Record {
	if r.counted.Count > 0 {
		r.counted.From = r.first
		r.counted.Until = r.last
		due = append(due, r.counted)
		r.counted = audit.Record{}
	}
	return due
}

func (rs *repeats) end(key string, due []audit.Record) []audit.Record {
	if r := rs.runs[key]; r != nil {
		due = r.take(due)
		delete(rs.runs, key)
	}
	return due
}

// endBefore ends the runs whose last record came no later than a time, and returns their counted records.
func (rs *repeats) endBefore(limit time.Time) (due []audit.Record) {
	for _, key := range slices.Sorted(maps.Keys(rs.runs)) {
		if !rs.runs[key].arrived.After(limit) {
			due = rs.end(key, due)
		}
	}
	return due
}

// heldEntries is how many of the latest entries are only counted so far, and so must not be acknowledged.
func (rs *repeats) heldEntries() uint64 {
	if r := rs.runs[rs.entries]; r != nil {
		return r.counted.Count
	}
	return 0
}
