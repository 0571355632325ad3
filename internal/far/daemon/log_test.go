package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/places"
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

func TestARepeatedPanicIsLoggedAndToldOnce(t *testing.T) {
	var warnings []string
	l := newLogger(t.TempDir(), "w", func(text string) { warnings = append(warnings, text) })
	for range 2 {
		func() {
			defer l.recoverFrom("ended a call")
			panic("a bug")
		}()
	}
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], filepath.Join(l.dir, places.CrashLog))
	logged := readLog(t, l, places.CrashLog)
	assert.Regexp(t, `(?s)ended a call\): a bug\n.*log_test\.go`, logged)
	assert.Equal(t, 1, strings.Count(logged, "recovered from"))
}
