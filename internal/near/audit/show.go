package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

// followInterval is how often a followed log is looked at.
const followInterval = 200 * time.Millisecond

// Query says which records to show, and how.
type Query struct {
	JSON, Follow bool
	// Denied selects denials, and what the proxy flagged on checking a host's decision again.
	Denied bool
	// Colour is for a terminal. NO_COLOR overrides it.
	Colour bool
	Since  time.Time
	// Pane, such as "%3" or "3", selects what that pane did and what was done to it.
	Pane string
	// Width is the terminal's, to which long lines are fitted. With 0 they are whole.
	Width int
	// Warn, if set, is told of each line that is not a record.
	Warn func(error)
}

// Show writes the records of the logs in dirs, merged by time. With Follow it returns nil when ctx ends.
func Show(ctx context.Context, w io.Writer, dirs []string, q Query) error {
	if q.Pane != "" {
		id, err := relay.ParseSurfaceID("%" + strings.TrimPrefix(q.Pane, "%"))
		if err != nil {
			return fault.New("`tethermux ls` lists the panes", "%q is not a pane id such as %%3", q.Pane)
		}
		q.Pane = id.String()
	}
	out := bufio.NewWriterSize(w, 64<<10)
	view := newTimeline(out, dirs, q)
	var sources []*source
	for _, dir := range dirs {
		if !Exists(dir) {
			if len(dirs) == 1 {
				return missing(dir)
			}
			continue
		}
		s := &source{cursor: cursor{dir: dir}, name: filepath.Base(dir), query: &q, out: out}
		s.decode = !q.JSON || len(dirs) > 1 || q.Denied || q.Pane != "" || !q.Since.IsZero()
		defer s.close()
		sources = append(sources, s)
	}
	for {
		err := merge(ctx, sources, func(s *source) error {
			if !q.JSON {
				return view.write(s.name, &s.record)
			}
			_, _ = out.Write(escapeUnsafe(s.text)) // the error stays with out
			return out.WriteByte('\n')
		})
		if flushErr := out.Flush(); err == nil {
			err = flushErr
		}
		if !q.Follow || err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
		}
	}
}

// merge emits what the sources hold now, oldest first.
func merge(ctx context.Context, sources []*source, emit func(*source) error) error {
	for _, s := range sources {
		if err := s.advance(ctx); err != nil {
			return err
		}
	}
	for {
		var oldest *source
		for _, s := range sources {
			if s.text != nil && (oldest == nil || s.record.Time.Before(oldest.record.Time)) {
				oldest = s
			}
		}
		if oldest == nil {
			return nil
		}
		if err := emit(oldest); err != nil {
			return err
		}
		if err := oldest.advance(ctx); err != nil {
			return err
		}
	}
}

// source is one log, and the next of its records that the query selects.
type source struct {
	cursor
	name  string
	query *Query
	out   *bufio.Writer
	// decode is unset if lines are only copied.
	decode bool
	warned bool

	// text is nil when there is no next record.
	text   []byte
	record Record
}

func (s *source) advance(ctx context.Context) error {
	s.text = nil
	for ctx.Err() == nil {
		line, err := s.next()
		if errors.Is(err, io.EOF) {
			if s.torn && !s.warned {
				s.warn(fmt.Errorf("%s line %d is torn: it was never finished, as after a crash", s.path, s.line+1))
			}
			s.warned = s.torn
			return nil
		} else if err != nil {
			return unreadable(s.dir, err)
		}
		if !s.query.mayMatch(line) {
			continue
		}
		if !s.parse(line) {
			s.warn(fmt.Errorf("%s is not a record", s.where()))
		} else if s.query.matches(&s.record) {
			s.text = line
			return nil
		}
	}
	return ctx.Err()
}

func (s *source) parse(line []byte) bool {
	if !s.decode && intact(line) {
		return true
	}
	s.record = Record{}
	return json.Unmarshal(line, &s.record) == nil && s.record.V > 0
}

func (s *source) warn(err error) {
	if s.query.Warn != nil {
		_ = s.out.Flush() // the error stays with out
		s.query.Warn(err)
	}
}

// mayMatch rules out most lines without decoding them.
func (q *Query) mayMatch(line []byte) bool {
	if q.Denied && !bytes.Contains(line, []byte(`"deny"`)) && !bytes.Contains(line, []byte(`"flag"`)) &&
		!bytes.Contains(line, []byte(`"quarantine"`)) {
		return false
	}
	if q.Pane != "" && !bytes.Contains(line, []byte(q.Pane)) {
		return false
	}
	if q.Since.IsZero() {
		return true
	}
	_, rest, _ := bytes.Cut(line, []byte(`"time":"`))
	stamp, _, _ := bytes.Cut(rest, []byte(`"`))
	var written time.Time
	return written.UnmarshalText(stamp) != nil || !written.Before(q.Since)
}

func (q *Query) matches(r *Record) bool {
	return (!q.Denied || r.Decision == Deny || r.Flag != "" || r.What == Quarantine) &&
		(q.Pane == "" || r.Caller == q.Pane || r.SurfaceID == q.Pane) &&
		!r.Time.Before(q.Since)
}

// ParseSince reads an age (90s, 15m, 2h, 3d, 1w), a date, a time of day, or both.
// A time without a zone is in now's.
func ParseSince(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if age, ok := parseAge(strings.TrimSuffix(text, " ago")); ok {
		return now.Add(-age), nil
	}
	year, month, day := now.Date()
	switch text {
	case "today":
		return time.Date(year, month, day, 0, 0, 0, 0, now.Location()), nil
	case "yesterday":
		return time.Date(year, month, day-1, 0, 0, 0, 0, now.Location()), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			at := time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if at.After(now) {
				at = at.AddDate(0, 0, -1)
			}
			return at, nil
		}
	}
	return time.Time{}, fault.New("give an age such as 15m, 2h or 3d, or a time such as 14:30, 2026-03-01 or 2026-03-01T14:30:00Z",
		"%q is not a time", text)
}

func parseAge(text string) (time.Duration, bool) {
	const day = 24 * time.Hour
	var whole time.Duration
	if i := strings.IndexAny(text, "dw"); i >= 0 {
		count, err := strconv.ParseUint(text[:i], 10, 13)
		if err != nil {
			return 0, false
		}
		whole = time.Duration(count) * day
		if text[i] == 'w' {
			whole *= 7
		}
		text = cmp.Or(text[i+1:], "0")
	}
	rest, err := time.ParseDuration(text)
	return whole + rest, err == nil && rest >= 0 && whole+rest >= 0
}
