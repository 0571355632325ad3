package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWatchGivesEachSaveButNotTheMiddleOfOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	synctest.Test(t, func(t *testing.T) {
		seen := make(chan string, 10)
		save := func(text string, then time.Duration) {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			time.Sleep(then)
		}
		save("policy.max_panes = 1", 0)
		go Watch(t.Context(), path, "box", func(s Settings, err error) { seen <- fmt.Sprint(s.Policy.MaxPanes, err != nil) })
		assert.Equal(t, "1 false", <-seen)
		save("", pollInterval-saveTime/2)
		save("policy.max_panes = 22", 0)
		assert.Equal(t, "22 false", <-seen)
		save("policy.max_pane = 3", time.Minute)
		assert.Equal(t, "0 true", <-seen)
		assert.Empty(t, seen)
	})
}

func TestWatchSeesASwappedLinkAndMissesAFileThatIsMovedAway(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	dir := filepath.Dir(DefaultPath())
	require.NoError(t, os.Mkdir(dir, 0o700))
	synctest.Test(t, func(t *testing.T) {
		seen := make(chan string, 10)
		go Watch(t.Context(), "", "box", func(s Settings, err error) { seen <- fmt.Sprint(s.Policy.MaxPanes, err) })
		assert.Equal(t, "256 <nil>", <-seen)
		for _, panes := range []string{"9", "1"} {
			built := filepath.Join(dir, panes)
			require.NoError(t, os.WriteFile(built, []byte("policy.max_panes = "+panes), 0o600))
			require.NoError(t, os.Chtimes(built, time.Unix(1, 0), time.Unix(1, 0)))
			require.NoError(t, os.Symlink(built, dir+"/link"))
			require.NoError(t, os.Rename(dir+"/link", DefaultPath()))
			assert.Equal(t, panes+" <nil>", <-seen)
		}
		require.NoError(t, os.Remove(DefaultPath()))
		assert.Contains(t, <-seen, "the configuration is gone")
	})
}
