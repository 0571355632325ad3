// Package atomicfile replaces files, so that a reader sees the old content or the new and never a part.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write leaves a file that only its owner can read. After a power cut it may be empty.
func Write(path string, data []byte) error { return write(path, data, false) }

// WriteSynced is Write for content that must survive a power cut. It waits for the disk.
func WriteSynced(path string, data []byte) error { return write(path, data, true) }

func write(path string, data []byte, sync bool) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err == nil && sync {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
