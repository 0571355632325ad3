package unpack

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"tethermux/internal/shared/pack"
)

const (
	// maxName is Linux's limit on a path.
	maxName = 4096
	// maxListed is how many of the entries that were left out are named.
	maxListed = 20
	// copySize is what the link delivers at once.
	copySize = 256 << 10
)

var errNotAsked = errors.New("the host sent something that was not asked for")

// Result says what an archive held.
type Result struct {
	Bytes int64
	// LeftOut names the first entries that were not written, and MoreLeftOut counts the others.
	LeftOut     []LeftOut
	MoreLeftOut int
	// Incomplete is set if a regular file or a folder is among them, or a path that was asked for.
	Incomplete bool
}

// LeftOut is an entry that was not written. Both texts may be the host's.
type LeftOut struct{ Path, Reason string }

// Progress is told how many bytes have come, and how many the host has announced.
type Progress func(done, total int64)

// extractor writes an archive into a staging folder.
type extractor struct {
	stage    *os.Root
	targets  map[string]*target
	progress Progress
	buffer   []byte
	// folder is the last that a file went into, kept open since a Root walks a path on every call.
	folder     *os.Root
	folderName string

	announced, taken pack.Totals
	result           Result
}

// Extract reads an archive to its end. Nothing is in place before Commit.
func (d *Delivery) Extract(from io.Reader, progress Progress) (Result, error) {
	x := extractor{stage: d.stage, targets: d.targets, progress: progress, buffer: make([]byte, copySize)}
	defer x.closeFolder()
	reader := tar.NewReader(from)
	err := x.readTotals(reader)
	for err == nil {
		var header *tar.Header
		header, err = reader.Next()
		if err == nil {
			err = x.take(header, reader)
		}
	}
	if !errors.Is(err, io.EOF) {
		return x.result, err
	}
	for _, t := range d.targets {
		if !t.seen {
			return x.result, fmt.Errorf("the host did not send %s: %w", t.source, io.ErrUnexpectedEOF)
		}
	}
	return x.result, nil
}

// readTotals refuses at once what an honest host would take long to run into.
func (x *extractor) readTotals(reader *tar.Reader) error {
	header, err := reader.Next()
	if err != nil {
		return err
	}
	if _, err := fmt.Sscan(header.Linkname, &x.announced.Entries, &x.announced.Bytes); err != nil || header.Typeflag != pack.TypeTotals || header.Size != 0 {
		return errNotAsked
	}
	if err := x.announced.Check(); err != nil {
		return err
	}
	return x.checkRoom(x.announced.Bytes)
}

func (x *extractor) checkRoom(size int64) error {
	var disk unix.Statfs_t
	err := unix.Statfs(x.stage.Name(), &disk)
	// Some network file systems give no figures.
	if free := float64(disk.Bavail) * float64(disk.Bsize); err == nil && disk.Blocks > 0 && float64(size) > free {
		return fmt.Errorf("it takes %d MiB, and the disk has %.0f MiB free", size>>20, free/(1<<20))
	}
	return nil
}

func (x *extractor) take(header *tar.Header, content io.Reader) error {
	name := header.Name
	parts := strings.Split(name, "/")
	t := x.targets[parts[0]]
	isPlain := len(name) <= maxName && !slices.ContainsFunc(parts, func(part string) bool { return part == "" || part == "." || part == ".." })
	// A path that was asked for comes once, before what is in it.
	if t == nil || !isPlain || t.seen == (len(parts) == 1) {
		return errNotAsked
	}
	t.seen = true
	x.taken.Entries++
	x.taken.Bytes += min(max(header.Size, 0), pack.MaxBytes+1)
	if err := x.taken.Check(); err != nil {
		return err
	}
	var err error
	switch {
	case slices.ContainsFunc(parts, pack.IsGit):
		x.leaveOut(t, name, "use `git fetch` for a repository", false)
	case header.Typeflag == pack.TypeFolder:
		err = x.stage.Mkdir(name, header.FileInfo().Mode().Perm()|0o700)
	case header.Typeflag == pack.TypeFile:
		err = x.writeFile(header, content)
	case header.Typeflag == pack.TypeUnreadable:
		x.leaveOut(t, name, header.Linkname, true)
	case header.Typeflag == pack.TypeLink:
		x.leaveOut(t, name, "a link", len(parts) == 1)
	default:
		x.leaveOut(t, name, "not a regular file", len(parts) == 1)
	}
	if errors.Is(err, fs.ErrExist) {
		x.leaveOut(t, name, "this disk takes its name for another's", true)
		return nil
	}
	return err
}

func (x *extractor) leaveOut(t *target, name, reason string, isMissed bool) {
	x.result.Incomplete = x.result.Incomplete || isMissed
	if len(x.result.LeftOut) == maxListed {
		x.result.MoreLeftOut++
	}
	_, inside, _ := strings.Cut(name, "/")
	entry := LeftOut{Path: path.Join(t.source, inside), Reason: reason}
	// One that is missed must not be hidden among many links.
	if isMissed {
		x.result.LeftOut = slices.Insert(x.result.LeftOut, 0, entry)
	} else {
		x.result.LeftOut = append(x.result.LeftOut, entry)
	}
	x.result.LeftOut = x.result.LeftOut[:min(len(x.result.LeftOut), maxListed)]
}

func (x *extractor) writeFile(header *tar.Header, content io.Reader) error {
	if x.taken.Bytes > x.announced.Bytes { // files can grow after they were counted
		if err := x.checkRoom(header.Size); err != nil {
			return err
		}
	}
	if err := x.openFolder(path.Dir(header.Name)); err != nil {
		return err
	}
	file, err := x.folder.OpenFile(path.Base(header.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(countingWriter{file, x}, content, x.buffer)
	return errors.Join(err, file.Close())
}

func (x *extractor) openFolder(name string) (err error) {
	if x.folder == nil || name != x.folderName {
		x.closeFolder()
		x.folderName = name
		x.folder, err = x.stage.OpenRoot(name)
	}
	return err
}

func (x *extractor) closeFolder() {
	if x.folder != nil {
		_ = x.folder.Close()
	}
}

type countingWriter struct {
	file *os.File
	x    *extractor
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.x.result.Bytes += int64(len(p))
	w.x.progress(w.x.result.Bytes, w.x.announced.Bytes)
	return w.file.Write(p)
}
