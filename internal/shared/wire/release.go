package wire

import (
	"cmp"
	"fmt"
	"slices"
)

// Release names a build of tethermux.
type Release struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
	// Time is the commit's, in Unix seconds, or 0 if that is not known.
	Time int64 `json:"time,omitempty"`
}

// String words the release for a person.
func (r Release) String() string { return fmt.Sprintf("%s (commit %s)", r.Version, r.Commit) }

// Text is the form in which releases tell each other what they are, and so never changes.
func (r Release) Text() string {
	return fmt.Sprint(cmp.Or(r.Version, "unknown"), " ", cmp.Or(r.Commit, "unknown"), " ", r.Time)
}

// ParseRelease reads what Text wrote, as far as it can.
func ParseRelease(text string) (r Release) {
	_, _ = fmt.Sscan(text, &r.Version, &r.Commit, &r.Time)
	return r
}

// After reports whether r has a later version than other, or the same and a later commit. Only a version's three
// numbers count, since a suffix may mean a build before that release ("-rc1") or one after it ("-12-gabc").
func (r Release) After(other Release) bool {
	return cmp.Or(slices.Compare(r.numbers(), other.numbers()), cmp.Compare(r.Time, other.Time)) > 0
}

func (r Release) numbers() []int {
	n := make([]int, 3)
	_, _ = fmt.Sscanf(r.Version, "%d.%d.%d", &n[0], &n[1], &n[2]) // those that are missing stay 0
	return n
}
