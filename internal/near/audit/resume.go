package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"tethermux/internal/shared/fault"
)

// Summary is how far a log has followed a daemon.
type Summary struct {
	// Highest is the number of the last entry, and At is when it was made. Without one, At is the time of the daemon's first record.
	Highest uint64
	At      time.Time
	// Ended is set if the log has its end, or that it is gone.
	Ended bool
}

// add takes a daemon's records, last first.
func (s *Summary) add(r *Record) {
	if s.Highest == 0 {
		s.At = r.Time
		if !r.HostTime.IsZero() && r.HostTime.Before(r.Time) {
			s.At = r.HostTime
		}
	}
	s.Highest = max(s.Highest, r.Number)
	s.Ended = s.Ended || r.What == Ended || r.What == Gone
}

// maxVerdicts is more than a daemon has in flight.
const maxVerdicts = 64

// Verdicts also returns the latest decisions that a proxy made for a daemon's entries after a number, oldest first.
// It relies on a daemon's entries being appended in the order of their numbers.
func (l *Log) Verdicts(daemon string, after uint64) (s Summary, verdicts []Record, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	err = backwardsFor(l.dir, daemon, func(r *Record) bool {
		s.add(r)
		if r.Event == Decision && r.DecidedBy == ByProxy && r.Number > after {
			verdicts = append(verdicts, *r)
		}
		return len(verdicts) < maxVerdicts && (r.Number == 0 || r.Number > after)
	})
	slices.Reverse(verdicts)
	return s, verdicts, err
}

// Summarize reads the end of the log in dir.
func Summarize(dir, daemon string) (s Summary, err error) {
	err = backwardsFor(dir, daemon, func(r *Record) bool {
		s.add(r)
		return r.Event != Decision && r.Event != Tool || r.Number == 0
	})
	return s, err
}

// backwardsFor calls visit with a daemon's records, last first, until it returns false or has had the first.
func backwardsFor(dir, daemon string, visit func(*Record) bool) error {
	// Decoding is slow, and most lines of a long log are another daemon's.
	marker := bytes.Trim(Record{Daemon: daemon}.fields(nil), "{}")
	more := true
	visitLine := func(line []byte, _ int64) bool {
		if !bytes.Contains(line, marker) {
			return true
		}
		var r Record
		if json.Unmarshal(line, &r) == nil && r.Daemon == daemon {
			more = visit(&r) && (r.What != Connect || r.Detail != Created)
		}
		return more
	}
	err := backwardsIn(filepath.Join(dir, FileName), visitLine)
	var numbers []int
	if more && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		numbers, err = rotatedNumbers(dir)
	}
	for _, number := range slices.Backward(numbers) {
		if more && err == nil {
			err = backwardsIn(rotatedPath(dir, number), visitLine)
		}
	}
	if err != nil {
		return unreadable(dir, err)
	}
	return nil
}

func unreadable(dir string, err error) error {
	return fault.New("check the files in "+dir, "cannot read the audit log: %w", err)
}
