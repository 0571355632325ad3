// Package procinfo asks the kernel about processes.
package procinfo

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// commandName shortens an argv[0]: login shells start with a dash, and some programs put their
// whole status there.
func commandName(arg0 string) string {
	word, _, _ := strings.Cut(strings.TrimLeft(arg0, " -"), " ")
	return word[strings.LastIndexByte(word, '/')+1:]
}

// Sessions returns the live processes of each session, whether or not its leader is one.
// Sessions 0 and 1 have none, so that a zero pid cannot select the whole machine.
func Sessions(sids []int) map[int][]int {
	sessionOf := map[int]int{}
	live := liveProcesses(func(pid int) bool {
		sid, err := unix.Getsid(pid)
		if err != nil || pid <= 1 || sid <= 1 || !slices.Contains(sids, sid) {
			return false
		}
		sessionOf[pid] = sid
		return true
	})
	members := map[int][]int{}
	for _, pid := range live {
		members[sessionOf[pid]] = append(members[sessionOf[pid]], pid)
	}
	return members
}
