package gate

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/receipt"
	"tethermux/internal/shared/fault"
)

// maxBacklog bounds the bytes of records that wait for a log that cannot be written.
const maxBacklog = 32 << 20

// ErrUnwritable ends a link for good: too much waits for an audit log that takes nothing.
var ErrUnwritable = errors.New("the audit log cannot be written")

// recorder writes a workspace's audit log, which it opens at first use.
// It is not safe for concurrent use.
type recorder struct {
	receipts  receipt.Book
	name, dir string
	options   audit.Options

	// alone says how claim is taken; see audit.Claim.
	alone bool

	log     *audit.Log
	claim   *os.File
	backlog []audit.Record
	waiting int
	repeats repeats
	leftOut leftOut
	// highest is the number of the last entry that has been given a record.
	highest uint64
	// full is set while the log is. fullChanged is told of each change, and notice of what the user should know.
	full        bool
	fullChanged func()
	notice      func(string)
	// later has the gate's goroutine call a function after a delay. settling is set until it has.
	later    func(time.Duration, func())
	settling bool
	// refusing is set while the log is full or cannot be written, and may be read by any goroutine. warn is told why.
	refusing atomic.Bool
	warn     func(error)
	// unread are the daemons whose earlier records have yet to be looked up.
	unread []lookup
}

// lookup asks for how far the log has followed a daemon, and its verdicts after an entry.
type lookup struct {
	daemon string
	after  uint64
	found  func(known audit.Summary, verdicts []audit.Record)
}

// resume calls found now or, after an error, once the log can be read.
func (r *recorder) resume(daemon string, after uint64, found func(audit.Summary, []audit.Record)) error {
	r.endRepeats(time.Now())
	err := r.flush() // The lookup must also find what an earlier link left in the backlog.
	r.unread = append(r.unread, lookup{daemon, after, found})
	if err != nil {
		return err
	}
	return r.flush()
}

// lookUp answers the lookups, and drops from the backlog what the log turns out to have.
func (r *recorder) lookUp() error {
	for ; len(r.unread) > 0; r.unread = r.unread[1:] {
		next := r.unread[0]
		known, verdicts, err := r.log.Verdicts(next.daemon, next.after)
		if err != nil {
			return err
		}
		r.backlog = slices.DeleteFunc(r.backlog, func(record audit.Record) bool {
			return record.Daemon == next.daemon && record.Number != 0 && record.Number <= known.Highest
		})
		next.found(known, verdicts)
	}
	return nil
}

func (r *recorder) open() (err error) {
	if r.log == nil {
		r.log, err = audit.Open(r.dir, r.options)
	}
	if err == nil && r.claim == nil {
		r.claim, err = audit.Claim(r.dir, r.alone)
	}
	return err
}

func (r *recorder) configure(options audit.Options) {
	r.options = options
	if r.log != nil {
		r.log.Configure(options)
	}
}

// flush writes the backlog. If it returns nil, everything so far is in the log.
func (r *recorder) flush() error {
	err := r.writeBacklog()
	if err != nil {
		r.setHealth(err)
		return err
	}
	r.setHealth(r.log.Full())
	return nil
}

// setHealth takes why the log can allow the host nothing, or nil if it can. It warns when such a state begins.
func (r *recorder) setHealth(err error) {
	if full := errors.Is(err, audit.ErrFull); full != r.full {
		r.full = full
		r.fullChanged()
	}
	wasRefusing := r.refusing.Swap(err != nil)
	if err != nil && !wasRefusing {
		r.warn(err)
	}
}

func (r *recorder) writeBacklog() error {
	if err := r.open(); err != nil {
		return err
	}
	if err := r.lookUp(); err != nil {
		return err
	}
	for len(r.backlog) > 0 {
		if err := r.log.Append(r.backlog[0]); err != nil {
			return err
		}
		r.backlog[0] = audit.Record{}
		r.backlog = r.backlog[1:]
	}
	r.backlog, r.waiting = nil, 0
	return nil
}

// now writes the record of an act that waits for it, or fails and forgets it.
func (r *recorder) now(record audit.Record) error {
	if record.Number > 0 {
		r.highest = record.Number
		r.backlog = r.repeats.end(r.repeats.entries, r.backlog)
	}
	record.Workspace = r.name
	err := r.flush()
	switch {
	case record.Caller == audit.User && (err == nil || errors.Is(err, audit.ErrFull)):
		return r.log.Append(record)
	case err == nil:
		err = r.log.AppendAllowance(record)
		r.setHealth(err)
	}
	return err
}

// eventually writes a record as soon as the log takes it, or counts it as a repeat. It fails only when too much is waiting.
func (r *recorder) eventually(record audit.Record, size int) error {
	var err error
	if r.waiting+size+recordOverhead > maxBacklog {
		err = r.flush()
	}
	if err != nil {
		return fault.New("make room for "+r.dir+", or raise [audit] max_bytes, and attach again; the host keeps what is not on record",
			"%w: %w", ErrUnwritable, err)
	}
	record.Workspace = r.name
	r.highest = cmp.Or(record.Number, r.highest)
	due := r.repeats.add(record, time.Now())
	r.settleLater()
	if len(due) > 0 {
		r.backlog = append(r.backlog, due...)
		r.waiting += size + recordOverhead
		_ = r.flush() // After a failure the records wait in the backlog, and the user is warned.
	}
	return nil
}

// settleLater writes the count of each run of repeats once it has ended.
func (r *recorder) settleLater() {
	if r.settling || len(r.repeats.runs) == 0 {
		return
	}
	r.settling = true
	r.later(repeatPause, func() {
		r.settling = false
		r.endRepeats(time.Now().Add(-repeatPause))
		_ = r.flush() // After a failure the records wait in the backlog.
		r.settleLater()
	})
}

func (r *recorder) endRepeats(before time.Time) {
	r.backlog = append(r.backlog, r.repeats.endBefore(before)...)
}

// sync returns nil if everything so far is on disk.
func (r *recorder) sync() error {
	r.countLeftOut()
	r.endRepeats(time.Now())
	if err := r.flush(); err != nil {
		return err
	}
	return r.log.Sync()
}

func (r *recorder) close() error {
	if r.log == nil {
		return nil
	}
	defer r.claim.Close()
	return r.log.Close()
}
