package journal

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

// syncBehindTheDisk returns once a Sync waits for a write, which the caller lets go on by unlocking j.disk.
func syncBehindTheDisk(t *testing.T) (j *Journal, result <-chan error) {
	t.Helper()
	j = New([]string{t.TempDir() + "/w.journal"}, header)
	t.Cleanup(j.Close)
	j.Append(wire.Entry{})
	j.spooling = true // Spool would start the writer, whose start shows below that Sync has begun.
	j.disk.Lock()
	synced := make(chan error, 1)
	go func() { synced <- j.Sync() }()
	testrig.Until(t, "Sync waits", func() bool {
		j.mu.Lock()
		defer j.mu.Unlock()
		return j.writing
	})
	return j, synced
}

func TestADiskThatDoesNotAnswerFailsSync(t *testing.T) {
	j, result := syncBehindTheDisk(t)
	defer j.disk.Unlock()
	assert.ErrorIs(t, <-result, errStalled)
}

func TestAStoppedDaemonDoesNotBlameItsDisk(t *testing.T) {
	j, result := syncBehindTheDisk(t)
	script := fmt.Sprintf("kill -STOP $PPID; sleep %.0f; kill -CONT $PPID", writeTimeout.Seconds()+1)
	err := exec.CommandContext(t.Context(), "sh", "-c", script).Run()
	j.disk.Unlock()
	require.NoError(t, err)
	assert.NoError(t, <-result)
}
