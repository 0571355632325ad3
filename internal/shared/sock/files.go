package sock

import (
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// Receiver is a Unix connection that keeps the descriptors that arrive on it.
type Receiver struct {
	*net.UnixConn

	mu  sync.Mutex
	fds []int
}

// Read implements io.Reader.
func (s *Receiver) Read(p []byte) (int, error) {
	var oob [64]byte
	n, oobn, _, _, err := s.ReadMsgUnix(p, oob[:])
	if oobn > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		messages, _ := syscall.ParseSocketControlMessage(oob[:oobn])
		for i := range messages {
			fds, _ := syscall.ParseUnixRights(&messages[i])
			s.fds = append(s.fds, fds...)
		}
	}
	return max(n, 0), err
}

// TakePair returns the input and output descriptors that came with the bytes read so far.
func (s *Receiver) TakePair() (in, out int, err error) {
	defer s.DropFiles()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.fds) != 2 {
		return -1, -1, fmt.Errorf("%d descriptors came, not 2", len(s.fds))
	}
	in, out = s.fds[0], s.fds[1]
	s.fds = nil
	return in, out, nil
}

// DropFiles closes the descriptors that were not taken.
func (s *Receiver) DropFiles() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, fd := range s.fds {
		_ = syscall.Close(fd)
	}
	s.fds = nil
}

// WithStdio returns a connection whose first write also carries our stdin and stdout, so that the
// peer can use them itself and no byte need pass through this process.
func WithStdio(conn *net.UnixConn) io.ReadWriteCloser {
	return &stdioSender{ReadCloser: conn, conn: conn, rights: syscall.UnixRights(0, 1)}
}

type stdioSender struct {
	io.ReadCloser
	conn   *net.UnixConn
	rights []byte
}

func (s *stdioSender) Write(p []byte) (int, error) {
	n, _, err := s.conn.WriteMsgUnix(p, s.rights, nil)
	s.rights = nil
	if err != nil {
		return n, err
	}
	rest, err := s.conn.Write(p[n:])
	return n + rest, err
}

// Pollable takes over a descriptor, and makes it one whose reads and writes can be interrupted.
func Pollable(fd int, name string) *os.File {
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true) // a bad descriptor fails again on first use
	return os.NewFile(uintptr(fd), name)
}

// Pair returns two connected sockets that no child inherits by accident.
func Pair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	return pair, err
}
