package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"tethermux/internal/shared/fault"
)

// Report describes a chain that holds.
type Report struct {
	// First and Last are the numbers of the records. First is above 1 once rotation has dropped a file.
	First, Last uint64
	// Hash is that of the last line. Kept elsewhere, it shows a later rewrite or a cut end.
	Hash string
	// Against is the record that has the hash that was asked for.
	Against uint64
	// Gaps counts the records which say that a host's entries are missing, and FirstGap is the first of them.
	Gaps     int
	FirstGap uint64

	// deleted is the last record that a rotate record says was deleted.
	deleted uint64
}

func (r Report) String() string {
	if r.Last == 0 {
		return "the log is empty"
	}
	text := fmt.Sprintf("records %d to %d are intact; the last has the hash %s", r.First, r.Last, r.Hash)
	if r.Against > 0 {
		text += fmt.Sprintf("\nthe saved hash is that of record %d", r.Against)
	}
	if r.Gaps > 0 {
		text += fmt.Sprintf("\nbut entries of the host are missing: %d flagged gap(s), from record %d on; --denied lists them", r.Gaps, r.FirstGap)
	}
	return text
}

// Verify checks the whole chain in dir, and its error names the first bad line.
// It also checks that the chain still has the record with a hash that it once gave, unless that is empty.
func Verify(dir, hash string) (Report, error) {
	saved, err := hex.DecodeString(hash)
	if hash != "" && (err != nil || len(saved) != sha256.Size) {
		return Report{}, fault.New("give the 64 hex digits that `tethermux audit --verify` printed", "%.80q is not a record's hash", hash)
	}
	if !Exists(dir) {
		return Report{}, missing(dir)
	}
	c := cursor{dir: dir}
	defer c.close()
	var report Report
	var last head
	for {
		line, err := c.nextOrLast()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return report, err
		}
		last, err = last.check(line)
		if err != nil {
			return report, c.broken(err)
		}
		report.add(line, last, saved)
	}
	if err := report.checkFiles(dir, c.path); err != nil {
		return report, err
	}
	report.Hash = hex.EncodeToString(last.hash[:])
	if hash == "" || report.Against > 0 {
		return report, nil
	}
	hint := "the end of the log was cut off, or the log was rewritten, or the hash is another log's"
	if report.First > 1 {
		hint += fmt.Sprintf("; or rotation deleted it, with the records before %d", report.First)
	}
	return report, fault.New(hint, "none of records %d to %d in %s has the hash %s", report.First, report.Last, dir, hash)
}

// checkFiles finds a missing file at either end of a chain that holds. last is the file that the chain ended in.
func (r *Report) checkFiles(dir, last string) error {
	const hint = "the records that remain are intact; restore the file from a backup"
	live := filepath.Join(dir, FileName)
	if _, err := os.Lstat(live); err != nil && last != live {
		return fault.New(hint, "%s is missing, with any records after %d", live, r.Last)
	}
	if r.First > r.deleted+1 {
		return fault.New(hint, "records %d to %d are missing from %s, and no rotate record says that they were deleted", r.deleted+1, r.First-1, dir)
	}
	return nil
}

func (r *Report) add(line []byte, h head, saved []byte) {
	if r.First == 0 {
		r.First = h.seq
		// The record itself was rotated away, but the chain goes on from it.
		if len(saved) > 0 && (head{hash: [sha256.Size]byte(saved)}).follows(line) {
			r.Against = h.seq - 1
		}
	}
	r.Last = h.seq
	if bytes.Equal(h.hash[:], saved) {
		r.Against = h.seq
	}
	record, _ := parseLifecycle(line)
	if _, number, ok := strings.Cut(record.Detail, deletesUpTo); ok && record.What == rotated {
		deleted, _ := strconv.ParseUint(number, 10, 64)
		r.deleted = max(r.deleted, deleted)
	}
	if record.What == Gap {
		if r.Gaps == 0 {
			r.FirstGap = h.seq
		}
		r.Gaps++
	}
}

// nextOrLast is next, but also gives a last record that lacks only its newline.
func (c *cursor) nextOrLast() ([]byte, error) {
	line, err := c.next()
	switch {
	case errors.Is(err, io.EOF) && c.torn:
		c.line++
		if intact(c.unread) {
			return c.take(len(c.unread)), nil
		}
		return nil, fault.New("the lines before it are intact; the next connection removes it and says so in the log",
			"%s is torn: it was never finished, as after a crash", c.where())
	case err != nil && !errors.Is(err, io.EOF):
		return nil, unreadable(c.dir, err)
	}
	return line, err
}

func (c *cursor) broken(err error) error {
	return fault.New("the chain is broken: the lines before it are intact; do not rely on this one, nor on those after it", "%s %w", c.where(), err)
}

// check returns the head after a line that may follow h.
func (h head) check(line []byte) (head, error) {
	version, seq, ok := parseStart(line)
	switch {
	case !ok:
		return h, errors.New("is not a record as it was written")
	case version > Version:
		return h, fmt.Errorf("has format %d, which needs a newer tethermux", version)
	case !intact(line):
		return h, errors.New("was changed after it was written")
	case h.seq == 0 && seq > 1 && isRotate(line):
	case seq != h.seq+1:
		return h, fmt.Errorf("is record %d where %d belongs: records were removed, added or moved", seq, h.seq+1)
	case !h.follows(line):
		return h, errors.New("does not follow from the line before it: one of the two was replaced")
	}
	return head{seq: seq, hash: sha256.Sum256(line)}, nil
}

// parseLifecycle decodes a line if it is a lifecycle record. It rules out the others by their start.
func parseLifecycle(line []byte) (r Record, ok bool) {
	if !hasEvent(line, Lifecycle) {
		return r, false
	}
	var decoded Record // It escapes to the heap, so it is declared only for the lines that need it.
	err := json.Unmarshal(line, &decoded)
	return decoded, err == nil && decoded.Event == Lifecycle
}

func isRotate(line []byte) bool {
	r, ok := parseLifecycle(line)
	return ok && r.What == rotated
}

func missing(dir string) error {
	return fault.New("a workspace has one from its first connection; `tethermux ls` lists them", "there is no audit log in %s", dir)
}
