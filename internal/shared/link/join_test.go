package link

import (
	"io"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// joined returns a call whose callee is joined to a TCP connection, that connection's other end, and Join's result.
func joined(t *testing.T) (call Call[Empty], server net.Conn, result <-chan error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	server, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { server.Close() })
	ended := make(chan error, 1)
	p := connect(t, instant, Options{}, custom.Handle(func(s *Stream, _ Empty) (Empty, error) {
		err := Join(s, client.(*net.TCPConn))
		ended <- err
		return Empty{}, err
	}))
	return custom.Open(t.Context(), p.near, Empty{}), server, ended
}

func TestJoinEndsEachDirectionByItself(t *testing.T) {
	call, server, result := joined(t)
	call.Post([]byte("question"))
	require.NoError(t, call.CloseWrite())
	question, err := io.ReadAll(server)
	require.NoError(t, err)
	assert.Equal(t, "question", string(question))
	_, err = io.WriteString(server, "answer")
	require.NoError(t, err)
	require.NoError(t, server.Close())
	answer, err := io.ReadAll(call)
	require.NoError(t, err)
	assert.Equal(t, "answer", string(answer))
	assert.NoError(t, <-result)
}

func TestAStalledJoinEndsWithItsConnection(t *testing.T) {
	call, server, result := joined(t)
	require.NoError(t, server.(*net.TCPConn).SetReadBuffer(4096))
	_, err := call.Write(make([]byte, Window))
	require.NoError(t, err)
	call.Conn().Close(0)
	require.ErrorIs(t, <-result, Lost)
	_, err = io.Copy(io.Discard, server)
	assert.ErrorIs(t, err, syscall.ECONNRESET, "what was cut short does not pass for whole")
}
