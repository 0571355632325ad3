package audit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
)

// followInterval is how often a followed log is looked at.
const followInterval = 200 * time.Millisecond

// ErrIncomplete means that no record was shown, and that the log lacks some of the time that was asked about.
// Query.Warn has been told why.
var ErrIncomplete = errors.New("no record was found, but the log is incomplete")

// Show writes the records of the logs in dirs, in the order in which they happened.
// One log as JSON keeps the order of its chain. With Follow it returns nil when ctx ends.
func Show(ctx context.Context, w io.Writer, dirs []string, q Query) error {
	if len(dirs) == 1 && !Exists(dirs[0]) {
		return missing(dirs[0])
	}
	s := newQueryRun(w, q, len(dirs))
	defer s.close()
	for {
		err := s.add(dirs)
		if err == nil {
			err = s.pass(ctx)
		}
		if !q.Follow || err != nil && ctx.Err() == nil {
			return err
		}
		if !syncutil.Sleep(ctx, followInterval) {
			return nil
		}
		if q.Logs != nil {
			dirs = q.Logs()
		}
	}
}

// queryRun is one query under way.
type queryRun struct {
	query   Query
	out     *bufio.Writer
	kinds   []kind
	sources []*source
	// names is nil if the query needs none, and brief unless the query is Brief.
	names    *names
	timeline *timeline
	brief    *briefTimeline
	shownAny bool
}

func newQueryRun(w io.Writer, q Query, logs int) *queryRun {
	s := &queryRun{query: q, out: bufio.NewWriterSize(w, 64<<10)}
	s.timeline = newTimeline(s.out, q)
	// What was collected late lies among newer records. Each kind is in order by itself,
	// so reading a log once for each sorts it without holding it in memory.
	s.kinds = []kind{onTime, collectedLate}
	if q.JSON && logs == 1 {
		s.kinds = []kind{anyKind}
	}
	if id, err := relay.ParseSurfaceID("%" + strings.TrimPrefix(q.Pane, "%")); err == nil {
		s.query.paneID = id.String()
	} else if q.Pane != "" {
		s.names = newNames(q.Pane)
	}
	if q.Brief && !q.JSON {
		s.names = cmp.Or(s.names, newNames(""))
		s.brief = &briefTimeline{timeline: s.timeline, names: s.names}
	}
	s.query.names = s.names
	return s
}

func (s *queryRun) close() {
	for _, source := range s.sources {
		source.close()
	}
}

// add opens the logs that are not open yet.
func (s *queryRun) add(dirs []string) error {
	q := &s.query
	for _, dir := range dirs {
		if slices.ContainsFunc(s.sources, func(open *source) bool { return open.dir == dir }) || !Exists(dir) {
			continue
		}
		if s.names != nil {
			if err := s.names.readAll(dir); err != nil {
				return err
			}
		}
		for _, kind := range s.kinds {
			decode := !q.JSON || q.Denied || q.Pane != "" || q.Grep != nil
			s.sources = append(s.sources, &source{cursor: cursor{dir: dir}, kind: kind, query: q, out: s.out, decode: decode})
		}
		s.timeline.fitNames(dirs)
	}
	if q.Pane != "" && q.paneID == "" && !s.names.found && !q.Follow {
		return fault.New("`tethermux status` lists the panes, by name or id", "no pane in the log has the name %q", q.Pane)
	}
	return nil
}

// pass writes what the logs hold now.
func (s *queryRun) pass(ctx context.Context) error {
	q := &s.query
	err := merge(ctx, s.sources, s.emit)
	if s.brief != nil {
		s.brief.showRunning(func(call datedRecord) bool { return !q.Follow || time.Since(call.happened) > runningDelay })
	}
	err = cmp.Or(err, s.out.Flush())
	incomplete := q.Behind
	for _, source := range s.sources {
		source.tellMissing()
		incomplete = incomplete || source.missing.found || source.warnedBroken
	}
	switch shown := s.timeline.hasHeading || s.shownAny && s.brief == nil; {
	case err != nil || q.Follow || shown:
		return err
	case s.shownAny && q.Warn != nil:
		q.Warn(errors.New("the records are all of connections, views or layout; --all shows them"))
	case incomplete:
		return ErrIncomplete
	}
	return nil
}

func (s *queryRun) emit(from *source) error {
	s.shownAny = true
	switch d := (datedRecord{from.record, from.dir, from.happened}); {
	case s.query.JSON:
		_, _ = s.out.Write(escapeUnsafe(from.text)) // The writer keeps an error, and returns it from the next write.
		return s.out.WriteByte('\n')
	case s.brief != nil:
		return s.brief.write(d)
	default:
		return s.timeline.write(d)
	}
}
