package login

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Limits are the umask and resource limits that a profile leaves. They are for the processes in
// panes and not for the daemon, which a limit on CPU time or file size would end.
type Limits struct {
	// Umask is nil if the profile could not be read.
	Umask     *int    `json:"umask,omitempty"`
	Resources []Limit `json:"resources,omitempty"`
}

// Limit is one resource's, as setrlimit takes it.
type Limit struct {
	Resource int    `json:"resource"`
	Soft     uint64 `json:"soft"`
	Hard     uint64 `json:"hard"`
}

// ulimits lists what the ulimit of every sh shows, and in which unit. dash has -p for others' -u.
var ulimits = [...]struct {
	flags    string
	resource int
	unit     uint64
}{
	{"c", unix.RLIMIT_CORE, 512}, {"d", unix.RLIMIT_DATA, 1024}, {"f", unix.RLIMIT_FSIZE, 512},
	{"l", unix.RLIMIT_MEMLOCK, 1024}, {"n", unix.RLIMIT_NOFILE, 1}, {"s", unix.RLIMIT_STACK, 1024},
	{"t", unix.RLIMIT_CPU, 1}, {"up", unix.RLIMIT_NPROC, 1}, {"v", unix.RLIMIT_AS, 1024},
}

// limitsScript prints the soft and the hard value of each of ulimits.
func limitsScript() string {
	var script strings.Builder
	for _, limit := range ulimits {
		for _, kind := range "SH" {
			for _, flag := range limit.flags {
				fmt.Fprintf(&script, "ulimit -%c%c || ", kind, flag)
			}
			script.WriteString("echo unknown; ")
		}
	}
	return script.String()
}

// parseLimits reads the umask and then the output of limitsScript. It keeps what differs from this process's own.
func parseLimits(text string) Limits {
	words := strings.Fields(text)
	if len(words) != 1+2*len(ulimits) {
		return Limits{}
	}
	var limits Limits
	if mask, err := strconv.ParseUint(words[0], 8, 9); err == nil {
		limits.Umask = new(int(mask))
	}
	for i, u := range ulimits {
		var own unix.Rlimit
		_ = unix.Getrlimit(u.resource, &own) // the resource exists
		limit := Limit{u.resource, parseLimit(words[1+2*i], u.unit, own.Cur), parseLimit(words[2+2*i], u.unit, own.Max)}
		// Go raises its own limit on open files, so that says nothing of what a child would get.
		if limit.Soft != own.Cur || limit.Hard != own.Max || u.resource == unix.RLIMIT_NOFILE {
			limits.Resources = append(limits.Resources, limit)
		}
	}
	return limits
}

func parseLimit(word string, unit, own uint64) uint64 {
	n, err := strconv.ParseUint(word, 10, 64)
	switch {
	case word == "unlimited":
		return unix.RLIM_INFINITY
	case err != nil, n == own/unit:
		return own
	}
	return n * unit
}

// Script returns shell text that sets the resource limits.
func (l Limits) Script() string {
	var script strings.Builder
	for _, limit := range l.Resources {
		for _, u := range ulimits {
			if u.resource == limit.Resource {
				// The first call sets both, since neither may be set alone past the other.
				fmt.Fprintf(&script, "ulimit -%c %s; ulimit -S%[1]c %[3]s; ", u.flags[0], formatLimit(limit.Hard, u.unit), formatLimit(limit.Soft, u.unit))
			}
		}
	}
	return script.String()
}

func formatLimit(limit, unit uint64) string {
	if limit == unix.RLIM_INFINITY {
		return "unlimited"
	}
	return strconv.FormatUint(limit/unit, 10)
}
