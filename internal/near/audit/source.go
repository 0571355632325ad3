package audit

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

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
	calls  openCalls
	// These keep each warning from being given twice.
	warnedTorn, warnedBroken bool
	missing                  missingStretches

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
	var call []byte
	if s.decode {
		call = s.calls.take(line)
	}
	if s.query.Follow && s.query.names != nil {
		s.query.names.learn(line)
	}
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
	s.record.join(call)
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
		_ = s.out.Flush() // The writer keeps an error, and returns it from the next write.
		s.query.Warn(err)
	}
}
