package sock

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"tethermux/internal/shared/fault"
)

var (
	// ErrInUse means that something listens on the path already.
	ErrInUse = errors.New("the socket is in use")
	// ErrOtherUser means that the other end belongs to another user.
	ErrOtherUser = errors.New("the socket's other end belongs to another user")
)

// Listen listens on path, in place of a socket that nobody listens on. Of several processes
// that try at once, one succeeds and the rest get ErrInUse. Callers check each peer with Peer.
func Listen(path string) (*net.UnixListener, error) {
	if len(path) > MaxPath {
		return nil, fault.New(dirHint, "%s is too long a path for a socket", path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir.Name(), err)
	}
	// A child that is being forked shares the lock, so closing would not be enough.
	defer func() { _ = syscall.Flock(int(dir.Fd()), syscall.LOCK_UN) }()

	if err := removeStale(path); err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}

func removeStale(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	if info.Mode()&fs.ModeSocket == 0 {
		return fault.New("remove it", "%s is in the way of a socket", path)
	}
	conn, err := Dial(path)
	if err == nil {
		_ = conn.Close()
	}
	if !Absent(err) {
		return fmt.Errorf("%s: %w", path, ErrInUse)
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Dial connects to a socket that our own user listens on.
func Dial(path string) (*net.UnixConn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	if _, err := Peer(conn); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return conn, nil
}

// Absent reports whether an error from Dial means that nothing listens there.
func Absent(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT)
}

// Peer returns the process at the other end, or ErrOtherUser if it is another user's.
// The pid is 0 if that process cannot be seen from here.
func Peer(conn *net.UnixConn) (pid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(fd uintptr) { pid, err = PeerOfFD(int(fd)) })
	return pid, cmp.Or(controlErr, err)
}

// PeerOfFD is Peer for a bare descriptor.
func PeerOfFD(fd int) (pid int, err error) {
	uid, pid, err := credentials(fd)
	if err != nil {
		return 0, fmt.Errorf("identify the socket's other end: %w", err)
	}
	if uid != os.Geteuid() {
		return 0, ErrOtherUser
	}
	return pid, nil
}
