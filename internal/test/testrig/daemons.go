package testrig

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/sock"
)

// endDaemons ends the workspaces that a test left in its own socket folder, since they outlive sshd by design.
func endDaemons(t testing.TB, tmpDir string) {
	t.Helper()
	listener := func(socket string) int {
		conn, err := sock.Dial(socket)
		if err != nil {
			return 0
		}
		defer conn.Close()
		pid, _ := sock.Peer(conn) // 0 if unknown
		return pid
	}
	sockets, _ := filepath.Glob(tmpDir + "/*/*/d-*") // the pattern is well formed
	for _, socket := range sockets {
		if pid := listener(socket); pid > 0 && syscall.Kill(pid, syscall.SIGTERM) == nil {
			assert.Eventually(t, func() bool { return listener(socket) == 0 }, time.Minute, 10*time.Millisecond, "daemon %d ends", pid)
		}
	}
}
