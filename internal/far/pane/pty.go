package pane

import (
	"cmp"
	"fmt"
	"os"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"tethermux/internal/far/saved"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/termio"
)

// ptyPair is an open pseudo-terminal.
type ptyPair struct {
	master *os.File
	raw    syscall.RawConn
	// slave stays open, so that a program may close and reopen its terminal, and to see what it has not read.
	slave *os.File
	name  string
	input *input
}

// OpenAhead opens the pseudo-terminal of the next process. It is for the time in which a request waits for its verdict.
func (s *Set) OpenAhead() {
	p, err := s.takePTY()
	if err != nil {
		return // The failure comes again when the terminal is needed.
	}
	select {
	case s.sparePTY <- p:
	default:
		p.close()
	}
}

// takePTY returns the pseudo-terminal that was opened ahead, or else a new one.
func (c *common) takePTY() (*ptyPair, error) {
	select {
	case p := <-c.sparePTY:
		return p, nil
	default:
	}
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	defer master.Close()
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		slave.Close()
		return nil, fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	return newPTY(fd, slave, nil), nil
}

func newPTY(master int, slave *os.File, store *saved.Store) *ptyPair {
	p := &ptyPair{master: sock.Pollable(master, "pty"), slave: slave, name: slave.Name()}
	p.input = &input{pty: p, store: store}
	p.raw, _ = p.master.SyscallConn() // fails only for a nil file
	return p
}

// setUp makes a new pseudo-terminal that of one pane.
func (p *ptyPair) setUp(cols, rows int, erase byte, store *saved.Store) {
	p.input.store = store
	p.resize(cols, rows)
	if modes, err := termio.Modes(int(p.slave.Fd())); err == nil {
		modes.Iflag |= unix.IUTF8
		modes.Cc[unix.VERASE] = cmp.Or(erase, modes.Cc[unix.VERASE])
		_ = termio.SetModes(int(p.slave.Fd()), modes) // it only affects erasing
	}
}

func (p *ptyPair) resize(cols, rows int) {
	_ = p.raw.Control(func(fd uintptr) { // fails only once the run has ended
		_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(cols), Row: uint16(rows)})
	})
}

// foreground returns the process group that has the terminal, or 0.
func (p *ptyPair) foreground() (group int) {
	_ = p.raw.Control(func(fd uintptr) { group, _ = unix.IoctlGetInt(int(fd), unix.TIOCGPGRP) })
	return group
}

// discipline is how the terminal treats input now.
type discipline struct {
	canonical, echo bool
	eof             byte
	unread          int
}

func (p *ptyPair) discipline() (d discipline, err error) {
	raw, err := p.slave.SyscallConn()
	if err != nil {
		return d, err
	}
	var modes *unix.Termios
	closed := raw.Control(func(fd uintptr) {
		// Polling makes the kernel take in what was just written, so that it is counted.
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		d.unread = termio.Unread(int(fd))
		modes, err = termio.Modes(int(fd))
	})
	if closed != nil {
		return d, closed
	}
	if err == nil {
		d.canonical = modes.Lflag&unix.ICANON != 0
		d.echo = modes.Lflag&unix.ECHO != 0
		d.eof = modes.Cc[unix.VEOF]
	}
	return d, err
}

// HidesTyping reports whether the terminal takes a line without showing it, as at a password prompt.
// A program that reads key by key also turns the echo off, but shows the keys itself.
func (t *Terminal) HidesTyping() bool {
	d := t.discipline()
	return d.canonical && !d.echo
}

// discipline is the zero value if no terminal is open.
func (t *Terminal) discipline() (d discipline) {
	if r := t.current(); r != nil && r.pty != nil {
		d, _ = r.pty.discipline()
	}
	return d
}

func (p *ptyPair) close() {
	p.master.Close()
	p.slave.Close()
}
