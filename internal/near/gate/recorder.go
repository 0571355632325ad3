package gate

import (
	"os"
	"slices"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/receipt"
	"tethermux/internal/shared/fault"
)

// maxBacklog bounds the bytes of records that wait for a log that cannot be written.
const maxBacklog = 32 << 20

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
	// unread are the daemons whose earlier records have yet to be looked up.
	unread []lookup
}

// lookup asks for a daemon's highest entry number and last verdict, which is nil if there is none.
type lookup struct {
	daemon string
	found  func(highest uint64, verdict *audit.Record)
}

// resume calls found now or, after an error, once the log can be read.
func (r *recorder) resume(daemon string, found func(uint64, *audit.Record)) error {
	err := r.flush() // the log must have what an earlier link left waiting
	r.unread = append(r.unread, lookup{daemon, found})
	if err != nil {
		return err
	}
	return r.flush()
}

// lookUp answers the lookups, and drops from the backlog what the log turns out to have.
func (r *recorder) lookUp() error {
	for ; len(r.unread) > 0; r.unread = r.unread[1:] {
		next := r.unread[0]
		highest, verdict, err := r.log.Resume(next.daemon)
		if err != nil {
			return err
		}
		r.backlog = slices.DeleteFunc(r.backlog, func(record audit.Record) bool {
			return record.Daemon == next.daemon && record.Number != 0 && record.Number <= highest
		})
		next.found(highest, verdict)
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

// now writes a record, or fails and forgets it.
func (r *recorder) now(record audit.Record) error {
	if err := r.flush(); err != nil {
		return err
	}
	record.Workspace = r.name
	return r.log.Append(record)
}

// eventually writes a record as soon as the log takes it. It fails only when too much is waiting.
func (r *recorder) eventually(record audit.Record, size int) error {
	record.Workspace = r.name
	r.backlog = append(r.backlog, record)
	err := r.flush()
	if err == nil {
		return nil
	}
	r.waiting += size + recordOverhead
	if r.waiting > maxBacklog {
		r.backlog = r.backlog[:max(len(r.backlog)-1, 0)]
		return fault.New("make room for "+r.dir+", and attach again; the host keeps what is not on record",
			"the audit log cannot be written: %w", err)
	}
	return nil
}

// sync returns nil if everything so far is on disk.
func (r *recorder) sync() error {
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
