package headless

import (
	"io"
	"os"
	"time"

	"tethermux/internal/shared/termio"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// sharedKeyboard reads the lines typed at a terminal that other programs use too. It leaves alone what is
// typed for them: the keys of a pager, a password at a prompt, and everything while this is a background job.
type sharedKeyboard struct{ file *os.File }

// withoutOthersKeys returns stdin itself, unless that is a terminal.
func withoutOthersKeys(stdin io.Reader) io.Reader {
	if file, ok := stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return sharedKeyboard{file}
	}
	return stdin
}

func (k sharedKeyboard) Read(p []byte) (int, error) {
	const turnOfOthers = 100 * time.Millisecond
	fd := int(k.file.Fd())
	for {
		if ready, err := termio.AwaitInput(fd, time.Hour); !ready && err == nil {
			continue
		}
		if !takenByOthers(fd) {
			return k.file.Read(p)
		}
		time.Sleep(turnOfOthers)
	}
}

func takenByOthers(fd int) bool {
	const echoesLines = unix.ICANON | unix.ECHO
	if modes, err := termio.Modes(fd); err == nil && modes.Lflag&echoesLines != echoesLines {
		return true
	}
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && foreground != unix.Getpgrp()
}
