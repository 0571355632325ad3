package wire

import (
	"fmt"
	"net"
	"os"
	"syscall"
)

// Socket is a Unix connection that keeps the descriptors that arrive on it.
type Socket struct {
	*net.UnixConn
	fds []int
}

// Read implements io.Reader.
func (s *Socket) Read(p []byte) (int, error) {
	var oob [64]byte
	n, oobn, _, _, err := s.ReadMsgUnix(p, oob[:])
	if oobn > 0 {
		messages, _ := syscall.ParseSocketControlMessage(oob[:oobn])
		for i := range messages {
			fds, _ := syscall.ParseUnixRights(&messages[i])
			s.fds = append(s.fds, fds...)
		}
	}
	return max(n, 0), err
}

// TakePair returns the input and output descriptors that came with the frames read so far.
func (s *Socket) TakePair() (in, out int, err error) {
	defer s.DropFiles()
	if len(s.fds) != 2 {
		return -1, -1, fmt.Errorf("%w: %d descriptors came, not 2", ErrProtocol, len(s.fds))
	}
	in, out = s.fds[0], s.fds[1]
	s.fds = nil
	return in, out, nil
}

// DropFiles closes the descriptors that were not taken.
func (s *Socket) DropFiles() {
	for _, fd := range s.fds {
		_ = syscall.Close(fd)
	}
	s.fds = nil
}

// SendStdio writes a frame together with our stdin and stdout, so that the
// peer can use them itself and no byte need pass through this process.
func SendStdio(c *net.UnixConn, f Frame) error {
	data := f.Append(nil)
	n, _, err := c.WriteMsgUnix(data, syscall.UnixRights(0, 1), nil)
	if err == nil && n < len(data) {
		_, err = c.Write(data[n:])
	}
	return err
}

// Pollable takes over a descriptor, and makes it one whose reads and writes can be interrupted.
func Pollable(fd int, name string) *os.File {
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true) // a bad descriptor fails again on first use
	return os.NewFile(uintptr(fd), name)
}
