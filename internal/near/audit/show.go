package audit

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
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
	if q.Pane != "" {
		id, err := relay.ParseSurfaceID("%" + strings.TrimPrefix(q.Pane, "%"))
		if err != nil {
			return fault.New("`tethermux ls` lists the panes", "%q is not a pane id such as %%3", q.Pane)
		}
		q.Pane = id.String()
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if len(dirs) == 1 && !Exists(dirs[0]) {
		return missing(dirs[0])
	}
	// What was collected late lies among newer records. Each kind is in order by itself,
	// so reading a log once for each sorts it without holding it in memory.
	kinds := []kind{onTime, collectedLate}
	if q.JSON && len(dirs) == 1 {
		kinds = []kind{anyKind}
	}
	var lines *timeline
	var sources []*source
	shownAny := false
	defer func() {
		for _, s := range sources {
			s.close()
		}
	}()
	for {
		for _, dir := range dirs {
			if slices.ContainsFunc(sources, func(s *source) bool { return s.dir == dir }) || !Exists(dir) {
				continue
			}
			for _, kind := range kinds {
				decode := !q.JSON || q.Denied || q.Pane != "" || q.Grep != nil
				sources = append(sources, &source{cursor: cursor{dir: dir}, kind: kind, query: &q, out: out, decode: decode})
			}
			lines = newTimeline(out, dirs, q)
		}
		err := merge(ctx, sources, func(s *source) error {
			shownAny = true
			if !q.JSON {
				return lines.write(filepath.Base(s.dir), s.happened, &s.record)
			}
			_, _ = out.Write(escapeUnsafe(s.text)) // the error stays with out
			return out.WriteByte('\n')
		})
		if flushErr := out.Flush(); err == nil {
			err = flushErr
		}
		incomplete := q.Behind
		for _, s := range sources {
			s.tellMissing()
			incomplete = incomplete || s.absent.found || s.warnedBroken
		}
		if err == nil && !q.Follow && !shownAny && incomplete {
			return ErrIncomplete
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
			if s.text != nil && (oldest == nil || s.before(oldest)) {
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

// kind says which of a log's records a source gives.
type kind int

const (
	anyKind kind = iota
	onTime
	collectedLate
)

// source is one log, and the next of its records that the query selects.
type source struct {
	cursor
	kind  kind
	query *Query
	out   *bufio.Writer
	// decode is unset if lines are only copied.
	decode bool
	clock  clock
	chain  head
	// The user has been told of these.
	warnedTorn, warnedBroken bool
	absent                   absences

	// text is nil when there is no next record.
	text     []byte
	record   Record
	happened time.Time
}

func (s *source) before(other *source) bool {
	if s.dir != other.dir || !s.happened.Equal(other.happened) {
		return s.happened.Before(other.happened)
	}
	_, seq, _ := parseStart(s.text)
	_, otherSeq, _ := parseStart(other.text)
	return seq < otherSeq
}

func (s *source) advance(ctx context.Context) error {
	s.text = nil
	for ctx.Err() == nil {
		line, err := s.next()
		if errors.Is(err, io.EOF) {
			if s.torn && !s.warnedTorn && s.kind != collectedLate {
				s.warn(fmt.Errorf("%s line %d is torn: it was never finished, as after a crash", s.path, s.line+1))
			}
			s.warnedTorn = s.torn
			return nil
		} else if err != nil {
			return unreadable(s.dir, err)
		}
		if s.selects(line) {
			s.text = line
			return nil
		}
	}
	return ctx.Err()
}

func (s *source) selects(line []byte) bool {
	if s.kind != collectedLate {
		s.noteMissing(line)
	}
	warned := s.checkChain(line)
	var collected bool
	s.happened, collected = s.clock.read(line)
	if s.kind != anyKind && collected != (s.kind == collectedLate) || !s.query.mayMatch(line, s.happened) {
		return false
	}
	if !s.parse(line) {
		if !warned {
			s.warn(fmt.Errorf("%s is not a record", s.where()))
		}
		return false
	}
	return s.query.matches(&s.record)
}

// checkChain reports whether it has just warned that the chain breaks at this line.
func (s *source) checkChain(line []byte) bool {
	if s.kind == collectedLate || s.warnedBroken {
		return false
	}
	var err error
	s.chain, err = s.chain.check(line)
	if err != nil {
		s.warnedBroken = true
		s.warn(s.broken(err))
	}
	return err != nil
}

func (s *source) parse(line []byte) bool {
	if !s.decode && (s.kind != collectedLate && !s.warnedBroken || intact(line)) {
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
