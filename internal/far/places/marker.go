package places

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/sock"
)

// TouchInterval is how often a daemon renews its marker's time, since a node that shares the home may not see its lock.
const TouchInterval = 30 * time.Second

// Identity is what a marker holds.
type Identity struct {
	Name   string `json:"name"`
	Daemon string `json:"daemon"`
	Node   string `json:"node"`
	Socket string `json:"socket"`
	// PID is the keeper's, which passes signals on to the daemon.
	PID int `json:"pid"`
	// Boot differs after each start of the host, or is empty if the system does not say.
	Boot string `json:"boot,omitempty"`
}

// Marker is a file in a state folder that a daemon keeps locked, and removes when it ends in order.
// It tells a daemon whose socket is missing from one that is gone, and a crash from an end.
type Marker struct {
	// paths are the places for it, best first, and path is where it was last written.
	paths   []string
	path    string
	text    []byte
	file    *os.File
	touched time.Time
}

// NewMarker returns a marker that is not written yet.
func NewMarker(dirs []string, id Identity) *Marker {
	id.Boot = bootID()
	text, _ := json.Marshal(id) // it is plain data
	return &Marker{paths: StatePaths(dirs, id.Name, id.Daemon, login.MarkerSuffix), text: text}
}

// Renew writes the marker if it is missing, and reports whether it did. If it cannot, the next call tries again.
func (m *Marker) Renew() (written bool) {
	if Missing(m.path) {
		for _, path := range m.paths {
			if err := m.write(path); err == nil {
				return true
			}
		}
		return false
	}
	if now := time.Now().Round(0); now.Sub(m.touched).Abs() > TouchInterval {
		m.touched = now
		_ = os.Chtimes(m.path, now, now) // other nodes then say that it is silent
	}
	return false
}

func (m *Marker) write(path string) error {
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

// Remove says that the daemon has ended in order.
func (m *Marker) Remove() {
	os.Remove(m.path)
	m.file.Close()
}

// FoundMarker is a marker as another process finds it.
type FoundMarker struct {
	Identity
	Path    string
	Touched time.Time
	Locked  bool
}

// ReadMarkers returns the markers in dirs whose file names start with prefix.
func ReadMarkers(dirs []string, prefix string) (found []FoundMarker) {
	for _, path := range FilesIn(dirs, prefix, login.MarkerSuffix) {
		if s, err := readMarker(path); err == nil {
			found = append(found, s)
		}
	}
	return found
}

// Markers returns those of a workspace on this node or, with "", of all.
func Markers(name string) []FoundMarker {
	var prefix string
	if name != "" {
		prefix = Key(name)
	}
	found := ReadMarkers(login.StateDirs(), prefix)
	for _, dir := range sock.PrivateDirs() {
		for _, m := range ReadMarkers([]string{login.StateDirIn(dir)}, prefix) {
			if sock.PrivateDir(m.Name) == dir && strings.HasPrefix(Key(m.Name), prefix) { // A sandbox speaks only for itself.
				m.Socket = SocketIn(dir, m.Name)
				found = append(found, m)
			}
		}
	}
	return found
}

func readMarker(path string) (FoundMarker, error) {
	s := FoundMarker{Path: path}
	file, err := os.Open(path)
	if err != nil {
		return s, err
	}
	defer file.Close()
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	s.Locked = errors.Is(err, syscall.EWOULDBLOCK)
	// A daemon that ends in order removes the file before it lets go of the lock.
	info, err := os.Stat(path)
	if err != nil {
		return s, err
	}
	s.Touched = info.ModTime()
	return s, json.NewDecoder(file).Decode(&s.Identity)
}

// Fresh reports whether the daemon may still run.
func (s FoundMarker) Fresh() bool {
	return s.Locked || time.Since(s.Touched) < login.MarkerStaleAfter
}

// File returns the open marker, which stays locked while any process has it. It is nil until Renew has written one.
func (m *Marker) File() *os.File { return m.file }
