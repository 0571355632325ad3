package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"tethermux/internal/shared/fault"
)

// Resume returns the highest entry number that the log holds for a daemon, and the
// last decision that a proxy made for it, which is nil if there is none.
// It relies on a daemon's entries being appended in the order of their numbers.
func (l *Log) Resume(daemon string) (highest uint64, lastVerdict *Record, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	// Decoding is slow, and most lines of a long log are another daemon's.
	marker := bytes.Trim((&Record{Daemon: daemon}).fields(nil), "{}")
	done := false
	visit := func(line []byte, _ int64) bool {
		var r Record
		if !bytes.Contains(line, marker) || json.Unmarshal(line, &r) != nil || r.Daemon != daemon {
			return true
		}
		highest = max(highest, r.Number)
		if r.Event == Decision && r.DecidedBy == ByProxy {
			lastVerdict = &r
		}
		done = lastVerdict != nil && highest > 0 || r.What == Connect && r.Detail == Created
		return !done
	}

	err = backwardsIn(l.path, visit)
	var numbers []int
	if !done && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		numbers, err = rotatedNumbers(l.dir)
	}
	for _, number := range slices.Backward(numbers) {
		if done || err != nil {
			break
		}
		err = backwardsIn(rotatedPath(l.dir, number), visit)
	}
	if err != nil {
		return 0, nil, unreadable(l.dir, err)
	}
	return highest, lastVerdict, nil
}

func unreadable(dir string, err error) error {
	return fault.New("check the files in "+dir, "cannot read the audit log: %w", err)
}
