package sock

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func socketPair(t *testing.T) (a, b *net.UnixConn) {
	t.Helper()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	open := func(fd int) *net.UnixConn {
		file := os.NewFile(uintptr(fd), "socket")
		defer file.Close()
		conn, err := net.FileConn(file)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn.(*net.UnixConn)
	}
	return open(fds[0]), open(fds[1])
}

func receiveFiles(t *testing.T, fds ...int) *Receiver {
	t.Helper()
	a, b := socketPair(t)
	_, _, err := a.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil)
	require.NoError(t, err)
	socket := &Receiver{UnixConn: b}
	_, err = socket.Read(make([]byte, 1))
	require.NoError(t, err)
	return socket
}

func TestPairOfDescriptorsCanBeUsedAndInterrupted(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	socket := receiveFiles(t, int(r.Fd()), int(w.Fd()))
	require.NoError(t, errors.Join(r.Close(), w.Close()))
	in, out, err := socket.TakePair()
	require.NoError(t, err)
	r, w = Pollable(in, "in"), Pollable(out, "out")
	defer r.Close()
	defer w.Close()

	_, err = w.WriteString("x")
	require.NoError(t, err)
	got := make([]byte, 1)
	_, err = r.Read(got)
	require.NoError(t, err)
	assert.Equal(t, "x", string(got))
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Millisecond)))
	_, err = r.Read(got)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)

	_, _, err = socket.TakePair()
	assert.Error(t, err, "a pair is taken once")
}

func TestWrongNumberOfDescriptorsAreClosed(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	socket := receiveFiles(t, int(w.Fd()), int(w.Fd()), int(w.Fd()))
	require.NoError(t, w.Close())
	_, _, err = socket.TakePair()
	require.Error(t, err)
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = r.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF, "no writing end is left open")
}

func TestStdioGoesOnceWithAWriteLargerThanTheSocket(t *testing.T) {
	a, b := socketPair(t)
	go func() {
		sender := WithStdio(a)
		defer sender.Close()
		for range 2 {
			_, _ = sender.Write(make([]byte, 2<<20)) // The reader counts what came.
		}
	}()
	socket := &Receiver{UnixConn: b}
	defer socket.DropFiles()
	_, err := io.CopyN(io.Discard, socket, 4<<20)
	require.NoError(t, err)
	assert.Len(t, socket.fds, 2)
}
