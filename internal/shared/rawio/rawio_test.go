package rawio

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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
