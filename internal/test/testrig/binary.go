package testrig

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// These are taken before any test can change them, so that the toolchain finds its caches.
var (
	startEnv    = os.Environ()
	startTemp   = os.TempDir()
	startDir, _ = os.Getwd()
	goTool, _   = exec.LookPath("go")
)

var built = sync.OnceValues(build)

// Binary returns the path of the tethermux command: $TETHERMUX_TEST_BINARY, or else a build of
// this checkout, made once for the test process.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("TETHERMUX_TEST_BINARY"); path != "" {
		return path
	}
	path, err := built()
	require.NoError(t, err)
	return path
}

// build uses one folder for each user and checkout. Nothing runs when a test process ends, so a
// fresh folder would be left behind every time.
func build() (string, error) {
	root, err := runGo("list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(startTemp, fmt.Sprintf("tethermux-test-%d-%.4x", os.Getuid(), sha256.Sum256([]byte(root))))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "tethermux")
	_, err = runGo("build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "tethermux/cmd/tethermux")
	return path, err
}

func runGo(args ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), goTool, args...)
	cmd.Dir = startDir
	cmd.Env = append([]string{"CGO_ENABLED=0"}, startEnv...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// ShortDir returns a private folder whose path leaves room for a socket's name, which
// t.TempDir does not. It is removed when the test ends.
func ShortDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "tm")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
