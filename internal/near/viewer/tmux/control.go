package tmux

import (
	"os"
	"time"

	"tethermux/internal/shared/termio"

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
		if ready, _ := termio.AwaitInput(fd, drainQuiet); !ready {
			return
		}
		if n, _ := unix.Read(fd, make([]byte, 4096)); n <= 0 {
			return
		}
	}
}
