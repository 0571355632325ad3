package sock

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
)

func shortDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "tm")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestFoldersFollowTheHomeAndNotTheLogin(t *testing.T) {
	t.Setenv("TETHERMUX_TMPDIR", shortDir(t))
	t.Setenv("HOME", "/home/a")
	t.Setenv("XDG_STATE_HOME", "")
	must := func(dir string, err error) string {
		require.NoError(t, err)
		return dir
	}
	far, near := must(FarDir()), must(NearDir())
	assert.NotEqual(t, far, near)
	assert.NoError(t, checkPrivate(far))
	assert.True(t, Ours(far+"/w"))
	assert.False(t, Ours("/tmp/tethermux-work/tmux-0/default"))

	t.Setenv("TMPDIR", strings.Repeat("/long", 40))
	t.Setenv("XDG_RUNTIME_DIR", "/run/user/elsewhere")
	t.Setenv("XDG_STATE_HOME", "/home/a/.local/state/")
	assert.Equal(t, []string{far, near}, []string{must(FarDir()), must(NearDir())})
	t.Setenv("XDG_STATE_HOME", "/state")
	assert.NotEqual(t, near, must(NearDir()))
	t.Setenv("HOME", "/home/b")
	assert.NotEqual(t, far, must(FarDir()))
}

func TestUnsafeFoldersArePassedOver(t *testing.T) {
	unsafe := map[string]func(path string) error{
		"symbolic link": func(path string) error { return os.Symlink(shortDir(t), path) },
		"not a folder":  func(path string) error { return os.WriteFile(path, nil, 0o700) },
		"mode 0755":     func(path string) error { _ = os.Mkdir(path, 0o700); return os.Chmod(path, 0o755) },
	}
	if os.Geteuid() == 0 {
		unsafe["another user"] = func(path string) error { _ = os.Mkdir(path, 0o700); return os.Chown(path, 4242, 4242) }
	}
	for why, create := range unsafe {
		bad, good := shortDir(t), shortDir(t)
		path := filepath.Join(bad, prefix+strconv.Itoa(os.Geteuid()))
		require.NoError(t, create(path))
		_, err := firstUsable([]string{bad}, "f")
		require.ErrorContains(t, err, why)
		assert.Contains(t, fault.Hint(err), "TETHERMUX_TMPDIR")

		dir, err := firstUsable([]string{bad, good}, "f")
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(dir, good))
		require.NoError(t, os.Remove(path))
		again, err := firstUsable([]string{bad, good}, "f")
		require.NoError(t, err)
		assert.Equal(t, dir, again, "a running daemon must still be found")
	}
	for base, why := range map[string]string{"tmp": "absolute", "/a,b": "comma", strings.Repeat("/long", 15): "too long"} {
		_, err := firstUsable([]string{base}, "f")
		assert.ErrorContains(t, err, why)
	}
}

func TestOneOfManyListenersReplacesAStaleSocket(t *testing.T) {
	path := filepath.Join(shortDir(t), "s")
	stale, err := Listen(path)
	require.NoError(t, err)
	stale.SetUnlinkOnClose(false)
	require.NoError(t, stale.Close())
	_, err = Dial(path)
	require.True(t, Absent(err))

	listeners := make(chan *net.UnixListener, 8)
	var wg sync.WaitGroup
	for range cap(listeners) {
		wg.Go(func() {
			if listener, err := Listen(path); err == nil {
				listeners <- listener
			} else {
				assert.ErrorIs(t, err, ErrInUse)
			}
		})
	}
	wg.Wait()
	require.Len(t, listeners, 1)
	defer (<-listeners).Close()

	conn, err := Dial(path)
	require.NoError(t, err)
	defer conn.Close()
	pid, err := Peer(conn)
	require.NoError(t, err)
	assert.Equal(t, os.Getpid(), pid)
}

func TestListenLeavesOtherFilesAlone(t *testing.T) {
	path := filepath.Join(shortDir(t), "s")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err := Listen(path)
	require.ErrorContains(t, err, "in the way")
	assert.FileExists(t, path)
}

func TestAnotherUsersSocketIsRefused(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make a socket as another user")
	}
	require.NoError(t, syscall.Seteuid(4242))
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	require.NoError(t, syscall.Seteuid(0))
	require.NoError(t, err)
	defer func() { _, _ = syscall.Close(fds[0]), syscall.Close(fds[1]) }()
	_, err = PeerOfFD(fds[0])
	assert.ErrorIs(t, err, ErrOtherUser)
}
