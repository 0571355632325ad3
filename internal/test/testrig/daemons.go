package testrig

import (
	"path/filepath"
	"syscall"
	"testing"

	"tethermux/internal/shared/sock"
)

// EndDaemons ends the workspaces that a test left in its own socket folder, since they outlive sshd by design.
func EndDaemons(t testing.TB, tmpDir string) {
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
			Until(t, "the daemon at "+socket+" ends", func() bool { return listener(socket) == 0 })
		}
	}
}
