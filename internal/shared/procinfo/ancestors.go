package procinfo

import (
	"bytes"
	"iter"
	"strings"

	"golang.org/x/sys/unix"
)

// Ancestors yields a process and those above it. From an orphan it goes on to the leader of its session.
func Ancestors(pid int) iter.Seq[int] {
	const limit = 64
	return func(yield func(int) bool) {
		for n := 0; n < limit && pid > 1 && yield(pid); n++ {
			parent := Parent(pid)
			session, _ := unix.Getsid(pid)
			if parentSession, _ := unix.Getsid(parent); session != pid && (parent <= 1 || parentSession != session) {
				parent = session
			}
			pid = parent
		}
	}
}

// Environ returns the variables that a process was started with.
func Environ(pid int) []string { return strings.Split(string(environment(pid)), "\x00") }

// Getenv returns a variable as a process was started with it, or "".
func Getenv(pid int, name string) string {
	_, rest, _ := bytes.Cut(append([]byte{0}, environment(pid)...), []byte("\x00"+name+"="))
	value, _, _ := bytes.Cut(rest, []byte{0})
	return string(value)
}
