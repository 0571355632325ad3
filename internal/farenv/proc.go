package farenv

import (
	"strings"

	"golang.org/x/sys/unix"
)

// commandName shortens an argv[0]: login shells start with a dash, and some programs put their
// whole status there.
func commandName(arg0 string) string {
	word, _, _ := strings.Cut(strings.TrimLeft(arg0, " -"), " ")
	return word[strings.LastIndexByte(word, '/')+1:]
}

// inSession is never true of session 0 or 1, so that a zero pid cannot select the whole machine.
func inSession(pid, sid int) bool {
	if pid <= 1 || sid <= 1 {
		return false
	}
	got, err := unix.Getsid(pid)
	return err == nil && got == sid
}
