package pane

import (
	"bytes"
	"strconv"
	"syscall"
	"time"

	"tethermux/internal/far/proc"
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
	case r.exited && from == pressed && t.interrupted != nil && hasControlKey(input, 'c'):
		go t.interrupted()
		t.interrupted = nil
	case !r.exited && hasControlKey(input, 'z') && r.foreground() == r.child.PID:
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

// hasControlKey looks for Ctrl and a letter as a byte, and in the kitty and xterm encodings.
func hasControlKey(input []byte, letter byte) bool {
	if bytes.IndexByte(input, letter&0x1f) >= 0 {
		return true
	}
	if bytes.IndexByte(input, '\x1b') < 0 {
		return false
	}
	code := strconv.Itoa(int(letter))
	for _, key := range []string{code + ";5u", code + ";5:1u", code + ";69u", code + ";133u", "27;5;" + code + "~"} { // 69 and 133 have Caps and Num Lock
		if bytes.Contains(input, []byte("\x1b["+key)) {
			return true
		}
	}
	return false
}
