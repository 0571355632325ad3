// Package upload keeps the files that the user sends to a workspace.
package upload

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// maxName leaves room in a file system's 255 bytes.
const maxName = 200

// Folder is the path of one workspace's uploads. It is made at the first.
type Folder string

// Serve serves wire.UploadFile.
func (f Folder) Serve(s *link.Stream, header wire.Upload) (none link.Empty, err error) {
	path, err := f.receive(header, s)
	if err != nil {
		return none, err
	}
	link.Post(s, path)
	if _, err = io.Copy(io.Discard, s); err != nil {
		_ = os.RemoveAll(filepath.Dir(path))
	}
	return none, err
}

// receive gives each file a folder of its own, so that it can keep its name. It has that name only once it is whole.
func (f Folder) receive(header wire.Upload, data io.Reader) (string, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(string(f), "")
	if err != nil {
		return "", err
	}
	partial := filepath.Join(dir, ".partial")
	path := filepath.Join(dir, plainName(header.Name))
	err = write(partial, data, min(header.Size, wire.MaxUpload))
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return "", err
	}
	return path, nil
}

func write(path string, data io.Reader, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	n, err := io.Copy(file, io.LimitReader(data, size))
	if err == nil && n != size {
		err = fmt.Errorf("%d bytes came, not %d", n, size)
	}
	return cmp.Or(err, file.Close())
}

// plainName returns a name that needs no quoting in a shell or a prompt.
func plainName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name)
	name = strings.ToValidUTF8(name[max(0, len(name)-maxName):], "")
	if strings.Trim(name, ".") == "" {
		return "file"
	}
	return name
}

// Remove deletes every upload.
func (f Folder) Remove() { _ = os.RemoveAll(string(f)) }
