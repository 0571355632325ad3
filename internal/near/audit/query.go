package audit

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/shared/fault"
)

// Query says which records to show, and how.
type Query struct {
	JSON, Follow bool
	// Brief is the timeline for a person, which names panes and leaves out links, views and layout.
	Brief bool
	// Denied selects denials, refused tool calls, quarantined panes and flagged records.
	Denied bool
	// Colour is for a terminal. NO_COLOR overrides it.
	Colour bool
	// Since and Until select by when a thing happened: from Since, and before Until.
	Since, Until time.Time
	// Pane, such as "%3", "3" or a name, selects what that pane did and what was done to it.
	Pane string
	// Grep is matched against a record's whole line in the timeline, its parameters and its host.
	Grep *regexp.Regexp
	// Logs, if set, lists the folders of all logs, so that Follow finds those that begin later.
	Logs func() []string
	// Width is the terminal's, to which long lines are fitted. With 0 they are whole.
	Width int
	// Behind is set if a host has records that could not be collected.
	Behind bool
	// Warn, if set, is told of each line that is not a record, of the first break in each chain,
	// and of the gaps and deleted files that overlap Since and Until.
	Warn func(error)

	// paneID is Pane if that is an id. Otherwise names knows which panes it means.
	paneID string
	names  *names
}

// mayMatch rules out most lines without decoding them.
func (q *Query) mayMatch(line []byte, happened time.Time) bool {
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	return !happened.Before(q.Since) && (q.Until.IsZero() || happened.Before(q.Until)) &&
		(!q.Denied || has(`"deny"`) || has(`"flag"`) || has(`"quarantine"`) || has(`"refused"`)) && has(q.paneID)
}

func (q *Query) matches(r *Record) bool {
	return (!q.Denied || r.Decision == Deny || r.Flag != "" || r.What == Quarantine || r.What == Refused) &&
		q.concerns(r) &&
		(q.Grep == nil || q.Grep.MatchString(searchText(r)))
}

func (q *Query) concerns(r *Record) bool {
	if q.paneID != "" {
		return r.Caller == q.paneID || r.SurfaceID == q.paneID
	}
	return q.Pane == "" || q.names.concerns(r)
}

// searchText has the words without quoting too, so that a pattern can be typed as the command was.
func searchText(r *Record) string {
	return strings.Join([]string{
		r.word(), r.Caller, string(r.Method), r.SurfaceID, summary(r), strings.Join(r.Argv, " "), string(r.RawParams), r.Host,
	}, " ")
}

// ParseTime reads an age (90s, 15m, 2h, 3d, 1w), a day, a time of day, or a date and a time.
// A day runs from start to end; for anything else the two are the same. A time without a zone is in now's.
func ParseTime(text string, now time.Time) (start, end time.Time, err error) {
	text = strings.TrimSpace(text)
	if age, ok := parseAge(strings.TrimSuffix(text, " ago")); ok {
		return now.Add(-age), now.Add(-age), nil
	}
	if day, ok := parseDay(strings.ToLower(text), now); ok {
		return day, day.AddDate(0, 0, 1), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, at, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if at.After(now) {
				at = at.AddDate(0, 0, -1)
			}
			return at, at, nil
		}
	}
	return start, end, fault.New("give an age such as 15m, 2h or 3d, or a time such as 14:30, tuesday, 2026-03-01 or 2026-03-01T14:30:00Z",
		"%q is not a time", text)
}

// parseDay takes a weekday for the latest one.
func parseDay(text string, now time.Time) (time.Time, bool) {
	for back := range 7 {
		day := time.Date(now.Year(), now.Month(), now.Day()-back, 0, 0, 0, 0, now.Location())
		if strings.EqualFold(text, day.Weekday().String()) || back == 0 && text == "today" || back == 1 && text == "yesterday" {
			return day, true
		}
	}
	day, err := time.ParseInLocation(time.DateOnly, text, now.Location())
	return day, err == nil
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
