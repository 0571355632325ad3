package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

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

// unbuffered returns a connection on which nothing is written until peer reads.
func unbuffered(t *testing.T) (conn *Conn, peer net.Conn) {
	ours, peer := net.Pipe()
	conn = NewConn(ours)
	t.Cleanup(func() { conn.Close(0) })
	return conn, peer
}

func TestFramesKeepTheirOrderPastAFullSocket(t *testing.T) {
	a, b := socketPair(t)
	sender, receiver := NewConn(a), NewConn(b)
	const frames = 300
	payload := func(n uint64) []byte { return bytes.Repeat([]byte{byte(n)}, int(n*n*7919%(3*MaxChunk))) }
	for n := range uint64(frames / 2) {
		sender.SendNumber(KindOutput, 1, n, payload(n))
	}
	require.True(t, sender.Busy(), "nobody has read yet")
	go func() {
		for n := uint64(frames / 2); n < frames; n++ {
			sender.SendNumber(KindOutput, 1, n, payload(n))
		}
		sender.Close(time.Minute)
	}()

	for want := range uint64(frames) {
		f, err := receiver.Recv()
		require.NoError(t, err)
		n, rest, err := f.Number()
		require.NoError(t, err)
		require.Equal(t, want, n)
		require.True(t, bytes.Equal(payload(n), rest), "frame %d", n)
	}
	_, err := receiver.Recv()
	assert.ErrorIs(t, err, io.EOF)
}

func TestSmallFrameIsWrittenBySendItself(t *testing.T) {
	a, b := socketPair(t)
	conn := NewConn(a)
	conn.Send(Frame{KindInput, 1, []byte("k")})
	assert.False(t, conn.Busy())
	conn.Close(0)
	f, err := ReadFrame(b, nil)
	require.NoError(t, err)
	assert.Equal(t, Frame{KindInput, 1, []byte("k")}, f)
}

func TestFramesAlreadySentAreReadAfterAFailedWrite(t *testing.T) {
	a, b := socketPair(t)
	require.NoError(t, WriteFrame(b, Message(KindExit, 0, Exit{3})))
	require.NoError(t, b.Close())
	conn := NewConn(a)
	conn.Send(Frame{Kind: KindPing})
	require.Eventually(t, func() bool { return !conn.Busy() }, time.Minute, time.Millisecond)
	f, err := conn.Recv()
	require.NoError(t, err)
	assert.Equal(t, KindExit, f.Kind)
}

func TestPeerThatStopsReadingIsDropped(t *testing.T) {
	conn, _ := unbuffered(t)
	conn.LimitBacklog(1000)
	for range 5 {
		conn.Send(Frame{Payload: make([]byte, 600)})
	}
	_, err := conn.Recv()
	assert.ErrorIs(t, err, ErrBacklog)
}

func TestWatchCountsFromTheLastByte(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, peer := unbuffered(t)
		start := time.Now()
		conn.Watch(DeadAfter)
		slow := Frame{Kind: KindPing}.Append(nil)
		go func() {
			for i := range slow {
				time.Sleep(DeadAfter - time.Second)
				_, _ = peer.Write(slow[i : i+1])
			}
		}()
		_, err := conn.Recv()
		require.NoError(t, err, "a frame that trickles in is no silence")
		_, err = conn.Recv()
		assert.ErrorIs(t, err, ErrSilent)
		assert.Equal(t, headerSize*(DeadAfter-time.Second)+DeadAfter, time.Since(start))
	})
}

func TestLaterWatchReplacesTheEarlier(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, _ := unbuffered(t)
		conn.Watch(time.Second)
		conn.Watch(time.Minute)
		_, err := conn.Recv()
		assert.ErrorIs(t, err, ErrSilent)
		assert.Equal(t, time.Minute, conn.Silence())
	})
}

func TestCloseStopsWaitingAtItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, _ := unbuffered(t)
		conn.Send(Frame{Kind: KindPing})
		start := time.Now()
		conn.Close(time.Second)
		assert.Equal(t, time.Second, time.Since(start))
		_, err := conn.Recv()
		assert.ErrorIs(t, err, net.ErrClosed)
	})
}

func TestRecvReturnsTheFirstFailure(t *testing.T) {
	conn, _ := unbuffered(t)
	first := errors.New("first")
	conn.Fail(first)
	conn.Fail(ErrSilent)
	conn.Send(Frame{Kind: KindPing})
	assert.False(t, conn.Busy())
	_, err := conn.Recv()
	assert.Equal(t, first, err)
}

// receiveFiles has a frame arrive together with the given descriptors.
func receiveFiles(t *testing.T, fds ...int) *Socket {
	t.Helper()
	a, b := socketPair(t)
	_, _, err := a.WriteMsgUnix(Frame{Kind: KindCheckIn}.Append(nil), syscall.UnixRights(fds...), nil)
	require.NoError(t, err)
	socket := &Socket{UnixConn: b}
	_, err = ReadFrame(socket, nil)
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

	require.NoError(t, WriteFrame(w, Frame{Kind: KindPong}))
	f, err := ReadFrame(r, nil)
	require.NoError(t, err)
	assert.Equal(t, KindPong, f.Kind)
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Millisecond)))
	_, err = ReadFrame(r, nil)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)

	_, _, err = socket.TakePair()
	assert.ErrorIs(t, err, ErrProtocol, "a pair is taken once")
}

func TestWrongNumberOfDescriptorsAreClosed(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	socket := receiveFiles(t, int(w.Fd()), int(w.Fd()), int(w.Fd()))
	require.NoError(t, w.Close())
	_, _, err = socket.TakePair()
	assert.ErrorIs(t, err, ErrProtocol)
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = r.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF, "no writing end is left open")
}

func TestSendStdioWithAFrameLargerThanTheSocket(t *testing.T) {
	a, b := socketPair(t)
	sent := make(chan error, 1)
	go func() { sent <- SendStdio(a, Frame{Kind: KindAdopt, Payload: make([]byte, 4<<20)}) }()
	socket := &Socket{UnixConn: b}
	defer socket.DropFiles()
	f, err := ReadFrame(socket, nil)
	require.NoError(t, err)
	require.NoError(t, <-sent)
	assert.Equal(t, 4<<20, len(f.Payload))
	assert.Len(t, socket.fds, 2)
}
