package daemon

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"tethermux/internal/far/login"
)

// touchInterval is how often a daemon renews its marker's time, since a node that shares the home may not see its lock.
const touchInterval = 30 * time.Second

// identity is what a marker holds.
type identity struct {
	Name   string `json:"name"`
	Daemon string `json:"daemon"`
	Node   string `json:"node"`
	Socket string `json:"socket"`
	PID    int    `json:"pid"`
}

// marker is a file in a state folder that a daemon keeps locked, and removes when it ends in order.
// It tells a daemon whose socket is missing from one that is gone, and a crash from an end.
type marker struct {
	// paths are the places for it, best first, and path is where it was last written.
	paths   []string
	path    string
	text    []byte
	file    *os.File
	touched time.Time
}

func newMarker(dirs []string, id identity) *marker {
	text, _ := json.Marshal(id) // it is plain data
	return &marker{paths: statePaths(dirs, id.Name, id.Daemon, login.MarkerSuffix), text: text}
}

// renew writes the marker if it is missing, and reports whether it did. If it cannot, the next call tries again.
func (m *marker) renew() (written bool) {
	if missing(m.path) {
		for _, path := range m.paths {
			if err := m.write(path); err == nil {
				return true
			}
		}
		return false
	}
	if now := time.Now().Round(0); now.Sub(m.touched).Abs() > touchInterval {
		m.touched = now
		_ = os.Chtimes(m.path, now, now) // other nodes then say that it is silent
	}
	return false
}

func (m *marker) write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path+".new", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) // a file system without locks has only the time
	_, err = file.Write(m.text)
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	m.file.Close()
	m.file = file
	m.path = path
	m.touched = time.Now()
	return nil
}

func (m *marker) remove() {
	os.Remove(m.path)
	m.file.Close()
}

// foundMarker is a marker as another process finds it.
type foundMarker struct {
	identity
	path    string
	touched time.Time
	locked  bool
}

// readMarkers returns the markers in dirs whose file names start with prefix.
func readMarkers(dirs []string, prefix string) (found []foundMarker) {
	for _, path := range filesIn(dirs, prefix, login.MarkerSuffix) {
		if s, err := readMarker(path); err == nil {
			found = append(found, s)
		}
	}
	return found
}

func readMarker(path string) (foundMarker, error) {
	s := foundMarker{path: path}
	file, err := os.Open(path)
	if err != nil {
		return s, err
	}
	defer file.Close()
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	s.locked = errors.Is(err, syscall.EWOULDBLOCK)
	// A daemon that ends in order removes the file before it lets go of the lock.
	info, err := os.Stat(path)
	if err != nil {
		return s, err
	}
	s.touched = info.ModTime()
	return s, json.NewDecoder(file).Decode(&s.identity)
}

func (s foundMarker) fresh() bool {
	return s.locked || time.Since(s.touched) < login.MarkerStaleAfter
}
