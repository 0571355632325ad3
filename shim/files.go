package shim

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"tethermux/internal/shared/environ"
	"tethermux/shim/internal/workspace"
)

const (
	// maxInput bounds a buffer, and all that is being read at once.
	maxInput = 256 << 20
	// maxBuffers bounds a server's buffers and one that is being loaded. With its garbage, that fits in 512 MiB.
	maxBuffers = 320 << 20
	// maxSource bounds a file of commands, which is parsed with the model locked.
	maxSource = 16 << 20
	// collectEvery is how much input may pass between collections. The collector alone lets garbage
	// grow with what is live, which on a host with little memory would end the daemon.
	collectEvery = 32 << 20
)

// bytesReading counts what the readAll calls that are under way hold.
var bytesReading atomic.Int64

// collectAfterDropping frees a large text that is about to be garbage, before the heap grows around it.
func collectAfterDropping(size int) {
	if size >= collectEvery {
		time.AfterFunc(0, runtime.GC)
	}
}

var errTooLarge = errors.New("too large")

func tooLarge(limit int) error { return fmt.Errorf("%w (the limit is %d MiB)", errTooLarge, limit>>20) }

// path makes a file name absolute, from the client's directory. It may wait; see onDisk.
func (sc *script) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(sc.workingDir(sc.currentTarget().session), "/") + "/" + name
}

// readAll reads a stream whole. It blocks, so it belongs inside wait.
func readAll(from io.Reader, limit int) (workspace.Text, error) {
	if from == nil {
		return workspace.Text{}, syscall.EBADF
	}
	var text workspace.Text
	defer func() {
		size := text.Len
		text = workspace.Text{} // it is garbage now, unless it was returned
		bytesReading.Add(-int64(size))
		collectAfterDropping(size)
	}()
	for part := make([]byte, 64<<10); ; {
		n, err := from.Read(part)
		text.Append(string(part[:n]))
		total := bytesReading.Add(int64(n))
		if total/collectEvery != (total-int64(n))/collectEvery {
			runtime.GC()
		}
		switch {
		case text.Len > limit:
			return workspace.Text{}, tooLarge(limit)
		case total > maxInput:
			return workspace.Text{}, fmt.Errorf("with other input that is being read, %w", tooLarge(maxInput))
		case errors.Is(err, io.EOF):
			return text, nil
		case err != nil:
			return workspace.Text{}, err
		}
	}
}

func readPath(path string, limit int) (workspace.Text, error) {
	file, err := os.Open(path)
	if err != nil {
		return workspace.Text{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > int64(limit) {
		return workspace.Text{}, tooLarge(limit)
	}
	return readAll(file, limit)
}

// strerror words a system error as the C library does, which is how tmux prints it.
func strerror(err error) string {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err.Error()
	}
	text := errno.Error()
	return strings.ToUpper(text[:1]) + text[1:]
}

// readFile returns a file's contents, or the client's standard input for "-". It waits; see wait.
func (sc *script) readFile(name string, limit int) (text workspace.Text, err error) {
	if name == "-" {
		sc.wait(func() { text, err = readAll(sc.inv.Stdin, limit) })
	} else {
		name = sc.path(name)
		sc.wait(func() { text, err = readPath(name, limit) })
	}
	if errors.Is(err, errTooLarge) {
		return text, fmt.Errorf("%s: %w", name, err)
	}
	if err != nil {
		return text, fmt.Errorf("%s: %s", name, strerror(err))
	}
	return text, nil
}

func writeAll(to io.Writer, text workspace.Text) error {
	buffered := bufio.NewWriterSize(to, min(text.Len, 64<<10))
	for _, part := range text.Parts {
		_, _ = buffered.WriteString(part) // Flush returns the error
	}
	return buffered.Flush()
}

func writePath(path string, text workspace.Text, mode int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(writeAll(file, text), file.Close())
}

// workingDir returns the client's directory, or failing that the session's, which may be nil. It may wait; see onDisk.
func (sc *script) workingDir(session *workspace.Session, preferred ...string) string {
	dirs := append(preferred, sc.inv.Dir)
	if session != nil {
		dirs = append(dirs, session.Dir)
	}
	dirs = append(dirs, environ.Get(sc.server.config.Env, "HOME"))
	found := -1
	sc.onDisk(func() { found = slices.IndexFunc(dirs, isDir) })
	if found < 0 {
		return "/"
	}
	return dirs[found]
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
