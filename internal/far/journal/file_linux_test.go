package journal

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
)

// The test runs itself again in namespaces of its own, where it can mount a small disk.
func TestDiskThatFillsUpLosesNoEntry(t *testing.T) {
	small := os.Getenv("TETHERMUX_TEST_SMALL_DISK")
	if small == "" {
		if exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", t.TempDir()).Run() != nil {
			t.Skip("this user cannot mount in a namespace")
		}
		const script = `mount -t tmpfs -o size=64k tmpfs "$1" && TETHERMUX_TEST_SMALL_DISK=$1 exec "$0" -test.run "$2"`
		out, err := exec.Command("unshare", "-rm", "sh", "-c", script, os.Args[0], t.TempDir(), t.Name()).CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	home := filepath.Join(small, "w.journal")
	spare := filepath.Join(t.TempDir(), "w.journal")
	j := New([]string{home, spare}, header)
	t.Cleanup(j.Close)
	j.Spool(true)
	var want []uint64
	for n := range uint64(100) {
		store(t, j, wire.Entry{Detail: strings.Repeat("text ", 200)})
		want = append(want, n+1)
	}
	assert.NoFileExists(t, home)
	assert.FileExists(t, spare)
	assert.Equal(t, want, kept(j))
}
