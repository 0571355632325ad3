package audit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"
)

// maxTold is how many missing stretches of one log are named at a time. The rest are counted.
const maxTold = 5

// missingStretches collects the stretches of time that a query asks about and a log lacks.
type missingStretches struct {
	found  bool
	told   []error
	untold int
}

// noteMissing looks at a line before the query's filters and the clock do.
func (s *source) noteMissing(line []byte) {
	name := filepath.Base(s.dir)
	if _, seq, _ := parseStart(line); s.chain.seq == 0 && seq > 1 && !s.warnedBroken {
		var first clock
		start, _ := first.read(line)
		s.lacks(time.Time{}, start, fmt.Errorf("the records of %s from before %s were deleted", name, shown(start)))
	}
	r, ok := parseLifecycle(line)
	if !ok || r.What != Gap && r.What != Gone {
		return
	}
	// The first release recorded only when it found a gap.
	if r.Until.IsZero() {
		r.Until = r.Time
		if string(s.clock.daemon) == r.Daemon {
			r.From = s.clock.earliest
		}
	}
	s.lacks(r.From, r.Until, fmt.Errorf("the log of %s has a gap %s: %s", name, stretch(r.From, r.Until), visible(cmp.Or(r.Flag, r.What))))
}

func (s *source) lacks(from, until time.Time, why error) {
	if q := s.query; until.Before(q.Since) || !q.Until.IsZero() && !from.Before(q.Until) {
		return
	}
	s.missing.found = true
	if len(s.missing.told) < maxTold {
		s.missing.told = append(s.missing.told, why)
	} else {
		s.missing.untold++
	}
}

// tellMissing comes after the records, so that it is the last thing on a terminal.
func (s *source) tellMissing() {
	for _, why := range s.missing.told {
		s.warn(why)
	}
	if s.missing.untold > 0 {
		s.warn(fmt.Errorf("the log of %s has %d more gaps; --denied lists them", filepath.Base(s.dir), s.missing.untold))
	}
	s.missing = missingStretches{found: s.missing.found}
}

func stretch(from, until time.Time) string {
	if from.IsZero() {
		return "up to " + shown(until)
	}
	return "from " + shown(from) + " to " + shown(until)
}
