package shim

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tethermux/internal/shared/environ"
	"tethermux/shim/internal/workspace"
)

// maxInput bounds a file or standard input that is read whole.
const maxInput = 256 << 20

// path makes a file name absolute, from the client's directory. It may wait; see onDisk.
func (sc *script) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(sc.workingDir(sc.currentTarget().session), "/") + "/" + name
}

// readAll reads a stream whole. It blocks, so it belongs inside wait.
func readAll(from io.Reader) (string, error) {
	if from == nil {
		return "", syscall.EBADF
	}
	var text strings.Builder
	if n, err := io.Copy(&text, io.LimitReader(from, maxInput+1)); err != nil {
		return "", err
	} else if n > maxInput {
		return "", syscall.EFBIG
	}
	return text.String(), nil
}

func readPath(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readAll(file)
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
func (c *call) readFile(name string) (text string, err error) {
	if name == "-" {
		c.script.wait(func() { text, err = readAll(c.script.inv.Stdin) })
	} else {
		name = c.script.path(name)
		c.script.wait(func() { text, err = readPath(name) })
	}
	if err != nil {
		return "", fmt.Errorf("%s: %s", name, strerror(err))
	}
	return text, nil
}

func writePath(path, data string, mode int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(data)
	return errors.Join(err, file.Close())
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
