// Package self keeps this program runnable after an upgrade has deleted its file, as Homebrew and Nix do.
package self

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync"

	"tethermux/internal/shared/fault"
)

// program is an executable that is held open, so that its bytes outlive its name.
type program struct {
	// mu also makes callers wait for a copy that is being made.
	mu   sync.Mutex
	path string
	file *os.File
	// copyDir has the copy, if one was needed.
	copyDir string
}

var running program

// Path returns a file that runs this program: its own while that exists, and then a copy in the user's cache.
// The first call must come before the file is deleted.
func Path() (string, error) { return running.find() }

// RemoveCopy deletes the copy, if there is one.
func RemoveCopy() { running.removeCopy() }

func (p *program) find() (path string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.path == "" {
		p.path, err = os.Executable()
		if err != nil {
			return "", err
		}
	}
	if p.file == nil {
		p.file, _ = os.Open(p.path) // one that cannot be read still runs, and fails only when it has to be copied
	}
	if _, err := os.Stat(p.path); err == nil {
		return p.path, nil
	}
	if err := p.copyLocked(); err != nil {
		return "", fault.New("detach and attach again", "%s has been deleted, and no copy can be made to run in new panes: %w", p.path, err)
	}
	return p.path, nil
}

func (p *program) copyLocked() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(cache, "tethermux-running-")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "tethermux")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err == nil {
		_, err = io.Copy(file, io.NewSectionReader(p.file, 0, math.MaxInt64))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	p.path = path
	p.copyDir = dir
	return nil
}

func (p *program) removeCopy() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.copyDir != "" {
		os.RemoveAll(p.copyDir)
	}
}
