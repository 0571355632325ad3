package testrig

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// releasedCommit is the last release, whose daemons may still be running on users' hosts.
const releasedCommit = "815160f"

// These are taken before any test can change them, so that the toolchain finds its caches.
var (
	startEnv    = os.Environ()
	startTemp   = os.TempDir()
	startDir, _ = os.Getwd()
)

// Each script runs in the checkout's root, and writes the command to the path $1.
const (
	buildPlain = `CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' -o "$1" ./cmd/tethermux`
	// Under the detector, compressing the host binary would add seconds to every test's first connection.
	buildRace = `echo '{"Replace":{"cmd/tethermux/race_init.go":"internal/test/testrig/testdata/race_init.go"}}' >"$1.overlay"
		CGO_ENABLED=1 go build -race -gcflags=compress/flate=-race=false -overlay "$1.overlay" -buildvcs=false -ldflags='-s -w' -o "$1" ./cmd/tethermux`
	buildReleased = `mkdir -p "$1.src"; git archive -o "$1.tar" ` + releasedCommit + `; cd "$1.src"; tar -xf "$1.tar"; ` + buildPlain
)

var (
	current = sync.OnceValues(func() (string, error) {
		if Race {
			return build("race", buildRace)
		}
		return build("plain", buildPlain)
	})
	released = sync.OnceValues(func() (string, error) { return build(releasedCommit, buildReleased) })
)

// Binary returns the path of the tethermux command: $TETHERMUX_TEST_BINARY, or else a build of
// this checkout, made once for the test process. In a -race test it has the race detector too,
// and a report fails the test whose ShortDir holds that process's TETHERMUX_TMPDIR.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("TETHERMUX_TEST_BINARY"); path != "" {
		return path
	}
	path, err := current()
	require.NoError(t, err)
	return path
}

// ReleasedBinary returns a build of the last release, which it takes from the repository's history.
func ReleasedBinary(t testing.TB) string {
	t.Helper()
	if exec.Command(Tool(t, "git"), "cat-file", "-e", releasedCommit).Run() != nil {
		missing(t, "commit "+releasedCommit+" is not in this checkout")
	}
	path, err := released()
	require.NoError(t, err)
	return path
}

// build uses one folder for each user, checkout and kind of build. Nothing runs when a test
// process ends, so a fresh folder would be left behind every time.
func build(kind, script string) (string, error) {
	root, err := shell(startDir, "go list -m -f {{.Dir}} | tr -d '\n'")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(startTemp, fmt.Sprintf("tethermux-test-%d-%.4x", os.Getuid(), sha256.Sum256([]byte(root))), kind)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "tethermux")
	_, err = shell(root, script, path)
	return path, err
}

func shell(dir, script string, args ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), "/bin/sh", slices.Concat([]string{"-ec", script, "sh"}, args)...)
	cmd.Dir = dir
	cmd.Env = startEnv
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return string(out), nil
}

// ShortDir returns a private folder whose path leaves room for a socket's name, which
// t.TempDir does not. When the test ends, it is searched for race reports and removed.
func ShortDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "tm")
	require.NoError(t, err)
	t.Cleanup(func() {
		for _, pattern := range []string{"/race-report.*", "/*/race-report.*"} {
			paths, _ := filepath.Glob(dir + pattern) // the pattern is well formed
			for _, path := range paths {
				report, _ := os.ReadFile(path)
				t.Errorf("a tethermux process had a data race:\n%s", report)
			}
		}
		_ = os.RemoveAll(dir)
	})
	return dir
}
