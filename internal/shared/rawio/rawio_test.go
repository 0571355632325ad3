package rawio

import (
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadBehavesLikeAFile(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	in, err := r.SyscallConn()
	require.NoError(t, err)
	out, err := w.SyscallConn()
	require.NoError(t, err)
	buf := make([]byte, 8)

	require.NoError(t, r.SetReadDeadline(time.Now()))
	_, err = Read(in, buf)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoError(t, r.SetReadDeadline(time.Time{}))

	go func() {
		TryWrite(out, []byte("key"))
		w.Close()
	}()
	n, err := Read(in, buf)
	require.NoError(t, err)
	assert.Equal(t, "key", string(buf[:n]))
	_, err = Read(in, buf)
	assert.ErrorIs(t, err, io.EOF)
}

func TestTryWriteNeverWaits(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	defer w.Close()
	out, err := w.SyscallConn()
	require.NoError(t, err)
	assert.Less(t, TryWrite(out, make([]byte, 8<<20)), 8<<20)
	assert.Zero(t, TryWrite(out, []byte("x")))
	assert.Zero(t, TryWrite(nil, []byte("x")))
}
