package pack

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// bufferSize is also the size up to which a file is read whole before its header is written. So a
// file in /proc, whose stated size is wrong, is sent as it reads.
const bufferSize = 256 << 10

// entry is something that a walk has found. With an error it has no info.
type entry struct {
	name, path string
	info       fs.FileInfo
	err        error
}

// Write sends paths, and all that is in them. It follows a link only if that is one of the paths.
// It writes nothing if a path is missing, or if the totals are past a limit.
func Write(out io.Writer, paths []string) error {
	var totals Totals
	err := walkAll(paths, func(e entry) error {
		totals.Entries++
		if e.err == nil && e.info.Mode().IsRegular() {
			totals.Bytes += min(e.info.Size(), MaxBytes+1)
		}
		return totals.Check()
	})
	if err != nil {
		return err
	}
	w := writer{out: bufio.NewWriterSize(out, bufferSize), content: make([]byte, bufferSize)}
	err = w.put(header{name: "totals", kind: TypeTotals, link: fmt.Sprint(totals.Entries, totals.Bytes)}, nil)
	if err == nil {
		err = walkAll(paths, w.putEntry)
	}
	if err != nil {
		return err
	}
	_, _ = w.out.Write(zeros[:]) // Flush reports a failure
	return w.out.Flush()
}

func walkAll(paths []string, visit func(entry) error) error {
	for i, path := range paths {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = os.Getenv("HOME") + path[1:]
		}
		info, err := os.Stat(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
		if err := walk(entry{name: strconv.Itoa(i), path: path, info: info}, visit); err != nil {
			return err
		}
	}
	return nil
}

func walk(e entry, visit func(entry) error) error {
	var children []os.DirEntry
	if e.err == nil && e.info.IsDir() && !IsGit(filepath.Base(e.name)) {
		children, e.err = os.ReadDir(e.path)
	}
	if err := visit(e); err != nil || e.err != nil {
		return err
	}
	for _, child := range children {
		info, err := child.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue // agents are at work here
		}
		if err := walk(entry{name: e.name + "/" + child.Name(), path: e.path + "/" + child.Name(), info: info, err: err}, visit); err != nil {
			return err
		}
	}
	return nil
}

type writer struct {
	out     *bufio.Writer
	content []byte
}

func (w writer) put(h header, content []byte) error {
	_, _ = w.out.Write(h.appendTo(w.out.AvailableBuffer())) // the next write reports a failure too
	_, err := w.out.Write(content)
	return err
}

func (w writer) putEntry(e entry) error {
	switch {
	case e.err != nil:
		return w.putUnreadable(e.name, e.err)
	case e.info.Mode().IsRegular():
		return w.putFile(e)
	case e.info.IsDir():
		return w.put(header{name: e.name, kind: TypeFolder, mode: e.info.Mode()}, nil)
	case e.info.Mode()&fs.ModeSymlink != 0:
		return w.put(header{name: e.name, kind: TypeLink}, nil)
	}
	return w.put(header{name: e.name, kind: TypeSpecial}, nil)
}

func (w writer) putUnreadable(name string, err error) error {
	return w.put(header{name: name, kind: TypeUnreadable, link: cmp.Or(errors.Unwrap(err), err).Error()}, nil)
}

func (w writer) putFile(e entry) error {
	// It may have become a FIFO since the walk saw it.
	file, err := os.OpenFile(e.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return w.putUnreadable(e.name, err)
	}
	defer file.Close()
	n, err := io.ReadFull(file, w.content)
	size := int64(n)
	switch {
	case err == nil:
		size, err = sizeOf(file)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = nil
	}
	if err != nil {
		return w.putUnreadable(e.name, err)
	}
	if err := w.put(header{name: e.name, kind: TypeFile, mode: e.info.Mode(), size: size}, w.content[:n]); err != nil {
		return err
	}
	_, err = io.CopyN(struct{ io.Writer }{w.out}, file, size-int64(n))
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read", e.path)
	}
	if err == nil {
		_, err = w.out.Write(padding(size))
	}
	return err
}

// sizeOf measures a file that has filled the buffer.
func sizeOf(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size() < bufferSize {
		return 0, errors.New("it holds more than its size says")
	}
	return info.Size(), nil
}
