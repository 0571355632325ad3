package pane

import (
	"syscall"
	"time"

	"tethermux/internal/far/proc"
	"tethermux/internal/shared/keys"
)

// OnInterrupt has f called, on a goroutine of its own, when Ctrl-C is next pressed while the process is dead.
func (t *Terminal) OnInterrupt(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.interrupted = f
}

// watchControlKeysLocked acts on the keys that no process is there to act on.
func (t *Terminal) watchControlKeysLocked(input []byte, from source) {
	switch r := t.run; {
	case r == nil || r.pty == nil:
	case r.exited && from == pressed && t.interrupted != nil && keys.Holds(input, 'c'&0x1f):
		go t.interrupted()
		t.interrupted = nil
	case !r.exited && keys.Holds(input, 'z'&0x1f) && r.foreground() == r.child.PID:
		r.continueSoon(t.spawner.Children, 250*time.Millisecond)
	}
}

// continueSoon does what `fg` would, for a program that has no shell above it. The kernel discards
// the SIGTSTP that such a program sends itself, so nothing tells when it has begun to wait.
func (r *run) continueSoon(children *proc.Children, delay time.Duration) {
	const longest = 5 * time.Second
	time.AfterFunc(delay, func() {
		children.Signal(r.child, syscall.SIGCONT)
		if delay < longest/2 {
			r.continueSoon(children, 4*delay)
		}
	})
}
