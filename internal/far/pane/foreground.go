package pane

import (
	"cmp"
	"sync"
	"time"

	"tethermux/internal/shared/procinfo"
)

// foregroundTimeout is how long a caller waits for the kernel, which tells nothing of a process that
// is stuck on a disk. The tmux interpreter asks with its model locked.
const foregroundTimeout = 100 * time.Millisecond

// foregroundLookup asks the kernel about a run's foreground process, one question at a time.
type foregroundLookup struct {
	mu sync.Mutex
	// stuck is set while a question has outlasted foregroundTimeout. command and dir are the last answer.
	stuck        bool
	command, dir string
}

// describe returns the answer of ask or, if that is slow, the last one.
func (l *foregroundLookup) describe(ask func() (command, dir string)) (command, dir string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stuck {
		return l.command, l.dir
	}
	answer := make(chan [2]string, 1)
	go func() {
		command, dir := ask()
		answer <- [2]string{command, dir}
	}()
	select {
	case told := <-answer:
		l.command, l.dir = told[0], told[1]
	case <-time.After(foregroundTimeout):
		l.stuck = true
		go func() {
			<-answer
			l.mu.Lock()
			defer l.mu.Unlock()
			l.stuck = false
		}()
	}
	return l.command, l.dir
}

// Foreground implements shimapi.Terminal.
func (t *Terminal) Foreground() (command, dir string) {
	r := t.current()
	if r == nil {
		return "", ""
	}
	if !r.child.Exited() {
		command, dir = r.lookup.describe(func() (string, string) {
			if command, dir := procinfo.Describe(r.foreground()); command != "" {
				return command, dir
			}
			return procinfo.Describe(r.child.PID) // The group's leader has exited.
		})
	}
	return cmp.Or(command, r.command), dir
}
