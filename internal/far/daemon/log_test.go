//go:build unported

package daemon

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
)

func readLog(t *testing.T, l *logger, name string) string {
	t.Helper()
	l.flush()
	text, err := os.ReadFile(filepath.Join(l.dir, name))
	require.NoError(t, err)
	return string(text)
}

func TestDebugLogIsOffByDefaultAndThenPrivateRedactedAndBounded(t *testing.T) {
	l := newLogger(t.TempDir(), "w", nil)
	path := filepath.Join(l.dir, debugLog)
	l.debugf("unseen")
	l.flush()
	assert.NoFileExists(t, path)

	require.NoError(t, os.WriteFile(path, make([]byte, maxLogSize+1), 0o600))
	l.setDebug(true)
	l.debugf("ran %s", "API_TOKEN=hunter2hunter2 deploy")
	_, line, _ := strings.Cut(readLog(t, l, debugLog), " ")
	assert.Equal(t, "w: ran API_TOKEN=[redacted] deploy\n", line)
	assert.FileExists(t, path+".old")
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
}

func TestPanicEndsOneCallAndIsToldOnce(t *testing.T) {
	var warnings []string
	d := &Daemon{log: newLogger(t.TempDir(), "w", func(text string) { warnings = append(warnings, text) })}
	for range 2 {
		var program bytes.Buffer
		d.serveCall(&program, strings.NewReader(""), func(*caller) int { panic("a bug") })
		stderr, err := wire.ReadFrame(&program, nil)
		require.NoError(t, err)
		assert.Contains(t, string(stderr.Payload), "the workspace runs on")
		exit, err := wire.ReadFrame(&program, nil)
		require.NoError(t, err)
		assert.EqualValues(t, 1, exit.Stream)
	}
	assert.Zero(t, d.calls.running.Load())
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], filepath.Join(d.log.dir, crashLog))
	assert.Regexp(t, `(?s)ended a call\): a bug\n.*log_test\.go`, readLog(t, d.log, crashLog))
}
