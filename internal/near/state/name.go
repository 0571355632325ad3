package state

import (
	"path"
	"strings"
	"unicode"

	"tethermux/internal/shared/fault"
)

const maxName = 100

func allowedInName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-+@", r)
}

func checkName(name string) error {
	if name == "" || len(name) > maxName || strings.ContainsAny(name[:1], ".-") || strings.ContainsFunc(name, func(r rune) bool { return !allowedInName(r) }) {
		return fault.New("use up to 100 letters, digits and ._-+@, and do not start with . or -", "%.120q cannot name a workspace", name)
	}
	return nil
}

// DefaultName is the host, and the last part of the far directory if one was given.
func DefaultName(host, dir string) string {
	if last := path.Base(dir); dir != "" && last != "~" && last != "." && last != "/" {
		host += "-" + last
	}
	name := strings.Trim(strings.Map(func(r rune) rune {
		if allowedInName(r) {
			return r
		}
		return '-'
	}, host), ".-")
	if name == "" {
		return "workspace"
	}
	// The rest of maxName is left for a suffix.
	return strings.ToValidUTF8(name[:min(len(name), maxName-20)], "")
}
