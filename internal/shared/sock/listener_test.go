package sock

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newTestListener(t *testing.T) (l *Listener, path string) {
	t.Helper()
	base, err := os.MkdirTemp("/tmp", "tm") //nolint:usetesting // t.TempDir is too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(base) })
	dir, err := firstUsable([]string{base}, "f0")
	require.NoError(t, err)
	path = filepath.Join(dir, "s")
	l, err = NewListener(path)
	require.NoError(t, err)
	t.Cleanup(l.Close)
	return l, path
}

func TestListenerIsPutBackWithItsFolders(t *testing.T) {
	l, path := newTestListener(t)
	accepted := make(chan error)
	go func() {
		_, err := l.AcceptUnix()
		accepted <- err
	}()
	require.NoError(t, os.RemoveAll(filepath.Dir(filepath.Dir(path))))
	require.NoError(t, l.Restore())
	conn, err := Dial(path)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, <-accepted, "a wait that began on the old socket goes on")

	l.Close()
	assert.NoFileExists(t, path)
	_, err = l.AcceptUnix()
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestListenerLeavesItsSuccessorAlone(t *testing.T) {
	old, path := newTestListener(t)
	require.NoError(t, os.Remove(path))
	successor, err := NewListener(path)
	require.NoError(t, err)
	defer successor.Close()
	require.ErrorIs(t, old.Restore(), ErrInUse)
	old.Close()
	conn, err := Dial(path)
	require.NoError(t, err)
	conn.Close()
}

func TestListenerIsNotPutIntoAnOpenFolder(t *testing.T) {
	l, path := newTestListener(t)
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.Chmod(filepath.Dir(path), 0o777))
	assert.ErrorContains(t, l.Restore(), "not 0700")
}

func TestConnectionMadeBeforeTheRemovalIsServed(t *testing.T) {
	l, path := newTestListener(t)
	early, err := Dial(path)
	require.NoError(t, err)
	defer early.Close()
	require.NoError(t, os.Remove(path))
	require.NoError(t, l.Restore())
	conn, err := l.AcceptUnix()
	require.NoError(t, err)
	conn.Close()
}
