package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"tethermux/internal/shared/fault"
)

// Report describes a chain that holds.
type Report struct {
	// First and Last are the numbers of the records. First is above 1 once rotation has dropped a file.
	First, Last uint64
	// Hash is that of the last line. Kept elsewhere, it shows a later rewrite or a cut end.
	Hash string
}

func (r Report) String() string {
	if r.Last == 0 {
		return "the log is empty"
	}
	return fmt.Sprintf("records %d to %d are intact; the last has the hash %s", r.First, r.Last, r.Hash)
}

// Verify checks the whole chain in dir. Its error names the first bad line.
func Verify(dir string) (Report, error) {
	if !Exists(dir) {
		return Report{}, missing(dir)
	}
	c := cursor{dir: dir}
	defer c.close()
	var report Report
	var last head
	for {
		line, err := c.next()
		switch {
		case errors.Is(err, io.EOF) && c.torn && !intact(c.unread):
			c.line++
			return report, fault.New("the lines before it are intact; the next connection removes it and says so in the log",
				"%s is torn: it was never finished, as after a crash", c.where())
		case errors.Is(err, io.EOF) && c.torn:
			line = c.take(len(c.unread))
			c.line++
		case errors.Is(err, io.EOF):
			report.Hash = hex.EncodeToString(last.hash[:])
			return report, nil
		case err != nil:
			return report, unreadable(dir, err)
		}
		seq, err := last.check(line)
		if err != nil {
			return report, fault.New("the lines before it are intact; do not rely on this one, nor on those after it",
				"%s %w", c.where(), err)
		}
		if report.First == 0 {
			report.First = seq
		}
		last = head{seq: seq, hash: sha256.Sum256(line)}
		report.Last = seq
	}
}

// check returns the number of a line that may follow h.
func (h head) check(line []byte) (uint64, error) {
	version, seq, ok := parseStart(line)
	switch {
	case !ok:
		return 0, errors.New("is not a record as it was written")
	case version > Version:
		return 0, fmt.Errorf("has format %d, which needs a newer tethermux", version)
	case !intact(line):
		return 0, errors.New("was changed after it was written")
	case h.seq == 0 && seq > 1 && opensFile(line):
		return seq, nil
	case seq != h.seq+1:
		return 0, fmt.Errorf("is record %d where %d belongs: records were removed, added or moved", seq, h.seq+1)
	case !h.follows(line):
		return 0, errors.New("does not follow from the line before it: one of the two was replaced")
	}
	return seq, nil
}

func opensFile(line []byte) bool {
	var r Record
	return json.Unmarshal(line, &r) == nil && r.Event == Lifecycle && r.What == rotated
}

func missing(dir string) error {
	return fault.New("a workspace has one from its first connection; `tethermux ls` lists them", "there is no audit log in %s", dir)
}
