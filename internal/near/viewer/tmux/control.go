package tmux

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	// A terminal has stopped sending commands once it has been silent for drainQuiet.
	drainQuiet   = 200 * time.Millisecond
	drainTimeout = 2 * time.Second
)

// NewControl is NewPrivate for a terminal that speaks tmux's control mode and draws the panes
// itself, as iTerm2 does. The control stream is the local tmux's, which escapes pane output.
func NewControl(program, socket, name string, terminal *os.File) *Private {
	p := NewPrivate(program, socket, name, terminal)
	p.inner.control = true
	return p
}

// drainInput discards the tmux commands that a terminal sent before it saw control mode end.
// Otherwise the user's shell would run them.
func drainInput(terminal *os.File) {
	fd := int(terminal.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return
	}
	defer func() { _ = term.Restore(fd, state) }()
	for start := time.Now(); time.Since(start) < drainTimeout; {
		// poll does not work on a terminal on macOS.
		var readable unix.FdSet
		readable.Set(fd)
		ready, err := unix.Select(fd+1, &readable, nil, nil, new(unix.NsecToTimeval(int64(drainQuiet))))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if ready <= 0 {
			return
		}
		if n, _ := unix.Read(fd, make([]byte, 4096)); n <= 0 {
			return
		}
	}
}
