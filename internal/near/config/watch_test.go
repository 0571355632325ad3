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
