package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"tethermux/internal/shared/fault"
)

// Resume returns the highest entry number that the log holds for a daemon, and the
// last decision that a proxy made for it, which is nil if there is none.
// It relies on a daemon's entries being appended in the order of their numbers.
func (l *Log) Resume(daemon string) (highest uint64, lastVerdict *Record, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	err = backwardsFor(l.dir, daemon, func(r *Record) bool {
		highest = max(highest, r.Number)
		if r.Event == Decision && r.DecidedBy == ByProxy && r.Number > 0 {
			lastVerdict = r
		}
		return lastVerdict == nil
	})
	return highest, lastVerdict, err
}

// Summary is how far a log has followed a daemon.
type Summary struct {
	Highest uint64
	// Ended is set if the log has its end, or that it is gone.
	Ended bool
}

// Summarize reads the end of the log in dir.
func Summarize(dir, daemon string) (s Summary, err error) {
	err = backwardsFor(dir, daemon, func(r *Record) bool {
		s.Highest = max(s.Highest, r.Number)
		s.Ended = s.Ended || r.What == Ended || r.What == Gone
		return r.Event != Decision || r.Number == 0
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
