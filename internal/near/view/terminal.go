// Package view shows one pane on one local terminal.
package view

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"tethermux/internal/shared/rawio"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// end is one direction of a terminal, or of whatever stands in for one.
type end struct {
	file *os.File
	// raw is set if this is a terminal. It never blocks then.
	raw syscall.RawConn
	// shared is set if other processes see that it does not block, so that this must be undone.
	shared bool
}

func openEnd(fd int) (end, error) {
	isTerminal := term.IsTerminal(fd)
	own, err := -1, errors.ErrUnsupported
	if isTerminal {
		own, err = reopen(fd)
	}
	shared := isTerminal && err != nil
	if err != nil {
		if own, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return end{}, err
		}
	}
	if !isTerminal {
		return end{file: os.NewFile(uintptr(own), "stdio")}, nil
	}
	e := end{file: sock.Pollable(own, "terminal"), shared: shared}
	e.raw, err = e.file.SyscallConn()
	return e, err
}

// control runs f if this is a terminal that is still open.
func (e end) control(f func(fd int)) {
	if e.raw != nil {
		_ = e.raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}

func (e end) read(p []byte) (int, error) {
	if e.raw == nil || e.shared { // Another process may have made a shared one block.
		return e.file.Read(p)
	}
	return rawio.Read(e.raw, p)
}

func (e end) block(blocking bool) {
	if e.shared {
		e.control(func(fd int) { _ = syscall.SetNonblock(fd, !blocking) })
	}
}

// Terminal is a stdin and stdout, either of which may be no terminal at all.
type Terminal struct {
	in, out end

	mu      sync.Mutex
	cooked  *term.State
	reading chan struct{} // closed when the reader has stopped
}

// OpenTerminal makes its own descriptors, and leaves the given ones to the caller.
func OpenTerminal(in, out int) (t *Terminal, err error) {
	t = &Terminal{}
	if t.in, err = openEnd(in); err != nil {
		return nil, err
	}
	if t.out, err = openEnd(out); err != nil {
		return nil, errors.Join(err, t.in.file.Close())
	}
	t.in.block(true)
	t.out.block(true)
	return t, nil
}

// HasKeyboard reports whether input comes from a terminal, and HasScreen whether output goes to one.
func (t *Terminal) HasKeyboard() bool { return t.in.raw != nil }

// HasScreen is the counterpart of HasKeyboard.
func (t *Terminal) HasScreen() bool { return t.out.raw != nil }

// Size is zero if there is no terminal, or it does not know.
func (t *Terminal) Size() (size wire.Size) {
	for _, e := range []end{t.in, t.out} {
		e.control(func(fd int) {
			if cols, rows, err := term.GetSize(fd); err == nil {
				size = wire.Size{Cols: cols, Rows: rows}
			}
		})
	}
	return size
}

// cellSize is in pixels. It is zero if the terminal does not tell.
func (t *Terminal) cellSize() (width, height int) {
	t.out.control(func(fd int) {
		if size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ); err == nil && size.Col > 0 && size.Row > 0 {
			width, height = int(size.Xpixel/size.Col), int(size.Ypixel/size.Row)
		}
	})
	return width, height
}

// Take makes the terminal raw, and passes its input to keys until Release. It calls lost if the terminal hangs up.
func (t *Terminal) Take(keys func([]byte), lost func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.in.block(false)
	t.out.block(false)
	if t.reading != nil {
		return
	}
	t.in.control(func(fd int) { t.cooked, _ = term.MakeRaw(fd) }) // If the terminal has hung up, the first read says so.
	stopped := make(chan struct{})
	t.reading = stopped
	go func() {
		buf := make([]byte, 4096)
		var err error
		for err == nil {
			var n int
			n, err = t.in.read(buf)
			if n > 0 {
				keys(buf[:n])
			}
		}
		close(stopped)
		if t.HasKeyboard() && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, os.ErrClosed) {
			lost()
		}
	}()
}

// Release stops reading a terminal and restores its modes. A pipe is read on, since that cannot be interrupted.
func (t *Terminal) Release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reading != nil && t.HasKeyboard() {
		if t.in.file.SetReadDeadline(time.Now()) == nil {
			<-t.reading
		}
		_ = t.in.file.SetReadDeadline(time.Time{}) // It fails only if the terminal is closed.
		if t.cooked != nil {
			t.in.control(func(fd int) { _ = term.Restore(fd, t.cooked) }) // The terminal may have hung up.
		}
		t.reading, t.cooked = nil, nil
	}
	t.in.block(true)
	t.out.block(true)
}

// Prompt returns the released terminal as a file of its own, for asking the user something.
func (t *Terminal) Prompt() (file *os.File, err error) {
	err = errors.New("there is no terminal to ask on")
	t.in.control(func(fd int) {
		own, failure := reopen(fd)
		if failure != nil {
			own, failure = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		}
		if err = errors.Join(failure, syscall.SetNonblock(own, false)); err == nil {
			file = os.NewFile(uintptr(own), "terminal")
		}
	})
	return file, err
}

// Close releases the terminal, and ends any write that is waiting for it.
func (t *Terminal) Close() {
	t.Release()
	t.in.file.Close()
	t.out.file.Close()
}
