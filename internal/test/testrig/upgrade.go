package testrig

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/far/keeper"
	"tethermux/internal/shared/sock"
)

var upgrades atomic.Int64

// Upgrade hands a workspace to a copy of its daemon's program, as if that were a later release. It returns the copy's
// folder, and the time from the start of the hand-over until the next daemon has answered.
func Upgrade(t testing.TB, socket string) (bin string, pause time.Duration) {
	t.Helper()
	program := AwaitDaemon(t, socket).Program
	number := upgrades.Add(1)
	bin = filepath.Join(filepath.Dir(filepath.Dir(program)), fmt.Sprint("later", number))
	later := filepath.Join(bin, filepath.Base(program))
	require.NoError(t, os.Mkdir(bin, 0o700))
	require.NoError(t, os.Link(program, later))
	require.NoError(t, os.Symlink(filepath.Base(program), filepath.Join(bin, "tmux")))

	conn, err := sock.Dial(socket)
	require.NoError(t, err)
	defer conn.Close()
	answer, err := keeper.Greeting{Program: later, Release: fmt.Sprint("99 test ", number)}.Ask(conn)
	require.NoError(t, err)
	require.Empty(t, answer.Program, "the offer was not taken up: %s", answer.Refusal)
	started := time.Now()
	_, _ = io.Copy(io.Discard, conn) // However it ends, the daemon has.
	require.Equal(t, later, AwaitDaemon(t, socket).Program)
	return bin, time.Since(started)
}

// AwaitDaemon returns the greeting of the daemon that serves a socket.
func AwaitDaemon(t testing.TB, socket string) (answer keeper.Greeting) {
	t.Helper()
	Until(t, "a daemon answers", func() bool {
		conn, err := sock.Dial(socket)
		if err != nil {
			return false
		}
		defer conn.Close()
		answer, _ = keeper.Greeting{}.Ask(conn) // One that is dying gives none.
		return answer.Program != ""
	})
	return answer
}
