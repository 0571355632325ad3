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

	"tethermux/internal/shared/wire"
)

// maxName leaves room in a file system's 255 bytes.
const maxName = 200

// Folder is the path of one workspace's uploads. It is made at the first.
type Folder string

// Serve is the service of wire.FeatureUploads. It answers the file's bytes with a line that has its
// path, and keeps the file only if near then ends the stream without an error.
func (f Folder) Serve(s *wire.Stream) error {
	header, err := wire.StreamHeader[wire.Upload](s)
	if err != nil {
		return err
	}
	path, err := f.receive(header, s)
	if err != nil {
		return err
	}
	_, err = io.WriteString(s, path+"\n")
	if err == nil {
		_, err = io.Copy(io.Discard, s)
	}
	if err != nil {
		_ = os.RemoveAll(filepath.Dir(path))
	}
	return err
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
