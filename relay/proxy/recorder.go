package proxy

import (
	"errors"

	"tethermux/internal/audit"
	"tethermux/internal/fault"
)

// maxBacklog bounds the bytes of records that wait for a log that cannot be written.
const maxBacklog = 32 << 20

var errClosed = errors.New("the audit log is closed")

// recorder writes a workspace's audit log, which it opens at first use.
// It is not safe for concurrent use.
type recorder struct {
	name, dir string
	options   audit.Options

	log     *audit.Log
	closed  bool
	backlog []audit.Record
	waiting int
}

func (r *recorder) open() (err error) {
	if r.closed {
		return errClosed
	}
	if r.log == nil {
		r.log, err = audit.Open(r.dir, r.options)
	}
	return err
}

// flush writes the backlog. If it returns nil, everything so far is in the log.
func (r *recorder) flush() error {
	if err := r.open(); err != nil {
		return err
	}
	for len(r.backlog) > 0 {
		if err := r.log.Append(r.backlog[0]); err != nil {
			return err
		}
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
	err := r.now(record)
	if err == nil {
		return nil
	}
	if r.waiting += size + 1024; r.waiting > maxBacklog {
		return fault.New("make room for "+r.dir+", and attach again; the host keeps what is not on record",
			"the audit log cannot be written: %w", err)
	}
	record.Workspace = r.name
	r.backlog = append(r.backlog, record)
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
	r.closed = true
	if r.log == nil {
		return nil
	}
	return r.log.Close()
}
