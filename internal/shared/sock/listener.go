package sock

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/procinfo"
)

// RestoreInterval is how often a Listener's owner calls Restore, at the least. It equals
// the link's heartbeat, so that a process wakes once for both.
const RestoreInterval = 2 * time.Second

// drainTimeout is how long a replaced socket must have no connection before it is closed.
const drainTimeout = 20 * time.Millisecond

// AskToRestore has a daemon or a tmux server make its socket again at once, and reports whether it
// could ask. The process must have a name that starts so, since its id may have passed to another.
func AskToRestore(pid int, name string) bool {
	command, dir := procinfo.Describe(pid)
	if pid <= 0 || !strings.HasPrefix(command, name) || dir == "" { // a zombie has no directory
		return false
	}
	return syscall.Kill(pid, syscall.SIGUSR1) == nil
}

// DialRestored calls dial until the socket is no longer missing, for as long as its owner may take to
// put it back. Before each wait, coming says whether that is still to be expected.
func DialRestored[T any](dial func() (T, error), coming func() bool) (T, error) {
	for deadline := time.Now().Add(2 * RestoreInterval); ; time.Sleep(20 * time.Millisecond) {
		conn, err := dial()
		if !Absent(err) || time.Now().After(deadline) || !coming() {
			return conn, err
		}
	}
}

// Listener is a socket in FarDir or NearDir that can be put back after a cleaner has removed it.
// It is safe for concurrent use.
type Listener struct {
	path string

	mu sync.Mutex
	// sockets ends with the current one, and file is what that made at path.
	sockets []*net.UnixListener
	file    os.FileInfo
	closed  bool
}

// NewListener listens as Listen does.
func NewListener(path string) (*Listener, error) {
	l := &Listener{path: path}
	if err := l.listenLocked(); err != nil {
		return nil, err
	}
	return l, nil
}

// ResumeListener goes on with a socket that another process has listened on at path.
func ResumeListener(path string, socket *net.UnixListener) *Listener {
	file, _ := os.Lstat(path) // if it is gone, the next Restore makes it
	return &Listener{path: path, sockets: []*net.UnixListener{socket}, file: file}
}

// Socket returns the socket that is at the path now. Restore may replace it.
func (l *Listener) Socket() *net.UnixListener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sockets[len(l.sockets)-1]
}

func (l *Listener) listenLocked() error {
	listener, err := Listen(l.path)
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	for _, old := range l.sockets {
		_ = old.SetDeadline(time.Now()) // The deadline wakes AcceptUnix.
	}
	l.sockets = append(l.sockets, listener)
	l.file, _ = os.Lstat(l.path) // if it is gone again, the next Restore makes it
	return nil
}

func (l *Listener) inPlaceLocked() bool {
	file, err := os.Lstat(l.path)
	return err == nil && os.SameFile(file, l.file)
}

// Restore makes the socket and its folders again if they are gone. If another process
// has taken the path meanwhile, it is left to that one and the error is ErrInUse.
func (l *Listener) Restore() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || l.inPlaceLocked() {
		return nil
	}
	if err := RestoreDir(filepath.Dir(l.path)); err != nil {
		return err
	}
	return l.listenLocked()
}

// AcceptUnix waits for a connection. It returns net.ErrClosed only after Close. One goroutine at a time may call it.
func (l *Listener) AcceptUnix() (*net.UnixConn, error) {
	for {
		l.mu.Lock()
		oldest := l.sockets[0]
		replaced := len(l.sockets) > 1
		if replaced { // it may still hold connections that were made before it was removed
			_ = oldest.SetDeadline(time.Now().Add(drainTimeout)) // if it is closed, the accept says so
		}
		l.mu.Unlock()
		conn, err := oldest.AcceptUnix()
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return conn, err
		}
		if replaced {
			oldest.Close()
			l.mu.Lock()
			l.sockets = l.sockets[1:]
			l.mu.Unlock()
		}
	}
}

// Close stops listening, and removes the socket unless the path is another process's by now.
func (l *Listener) Close() {
	l.mu.Lock()
	if !l.closed && l.inPlaceLocked() {
		os.Remove(l.path)
	}
	l.mu.Unlock()
	l.Leave()
}

// Leave stops listening, and leaves the socket in place for another process that has it.
func (l *Listener) Leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, listener := range l.sockets {
		listener.Close()
	}
}

// RestoreDir makes a folder that FarDir or NearDir returned again, if it is gone.
func RestoreDir(dir string) error { return makeDir(filepath.Dir(filepath.Dir(dir)), dir) }
